"""Count overlaps slice by slice, and turn an epoch's counts into Dice per patient."""

import math
import re
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from cohortgate.core.errors import InputError, listing
from cohortgate.models.pytorch import torch
from cohortgate.stats.sums import defined_mean

_STEM = re.compile(r"(.+)_\d{4}")
_SMOOTHING = 1e-8


class DiceCounts:
    """The overlap counts of one pass over one split. `update` never waits for the tensors' device."""

    def __init__(self, classes: int | Sequence[str], *, foreground: Sequence[int] | None = None) -> None:
        """Start counting `classes`, background first. `dice_fg` averages the labels in `foreground`."""
        self.names = [str(name) for name in (range(classes) if isinstance(classes, int) else classes)]
        labels = range(1, len(self.names))
        self.foreground = sorted(set(labels if foreground is None else foreground))
        if len({*self.names, "fg", "legacy_fg"}) < len(self.names) + 2:
            raise InputError(f"The classes {listing(self.names)} need distinct names, other than fg.")
        if not self.foreground or not set(self.foreground) <= set(labels):
            raise InputError(
                f"dice_fg needs some of the labels after the background, of which there are {len(labels)}. "
                "Correct `classes` or `foreground`."
            )
        self.stems: list[str] = []
        self._patients: list[str] = []
        self._counts: list[torch.Tensor] = []
        self._valid: list[torch.Tensor] = []
        self._losses: list[torch.Tensor] = []

    @torch.no_grad()
    def update(
        self,
        prediction: torch.Tensor,
        reference: torch.Tensor,
        stems: Sequence[str],
        *,
        loss: torch.Tensor | float | None = None,
        patients: Sequence[str] | None = None,
    ) -> None:
        """Add a batch of slices.

        Each side is labels (B, H, W), or has a channel for each class (B, K, H, W): scores for the
        prediction, one-hot for the reference. `stems` are like `Patient_07_0012`, unless `patients` says
        whose the slices are. `loss` is the batch's mean.
        """
        owners = list(map(_patient, stems) if patients is None else map(str, patients))
        valid = ~prediction.isnan().flatten(1).any(1)
        if prediction.ndim == 4 and prediction.shape[1] == len(self.names):
            prediction = prediction.max(1).indices
        predicted, expected = self._masks(prediction), self._masks(reference)
        if predicted.shape != expected.shape or not len(predicted) == len(stems) == len(owners):
            raise InputError(
                f"The prediction is {tuple(predicted.shape)} and the reference {tuple(expected.shape)}, for "
                f"{len(stems)} stems of {len(owners)} patients' ids. Give one of each for every slice."
            )
        for masks in (predicted, expected):
            valid &= (masks.sum(1, dtype=torch.int16) == 1).flatten(1).all(1)
        areas = [masks.sum((2, 3)) for masks in (predicted & expected, expected, predicted)]
        self._counts.append(torch.stack(areas, -1))
        self._valid.append(valid)
        if loss is not None:
            mean = torch.as_tensor(loss, device=prediction.device)
            self._losses.append(mean.detach().float().mean().expand(len(stems)).clone())
        self.stems += map(str, stems)
        self._patients += owners

    def counts(self) -> NDArray[np.int64]:
        """Return slices by classes by (intersection, reference, prediction). This waits for the device."""
        if not self.stems:
            raise InputError("No slices were counted. Call `update` for each batch.")
        if invalid := [self.stems[at] for at in np.flatnonzero(~torch.cat(self._valid).cpu().numpy())]:
            raise InputError(
                f"These slices have NaN scores, or pixels that are not exactly one of the labels 0 to "
                f"{len(self.names) - 1}: {listing(invalid)}. Divide stored masks by their label scale, and "
                "check that the loss is finite."
            )
        return torch.cat(self._counts).cpu().numpy()

    def patient_dice(self) -> dict[str, NDArray[np.float64]]:
        """Return each patient's Dice by label, over all their slices. NaN where neither side has it."""
        patients, owners = np.unique(self._patients, return_inverse=True)
        totals = np.zeros((len(patients), len(self.names), 3), np.int64)
        np.add.at(totals, owners, self.counts())
        with np.errstate(invalid="ignore"):
            dice = 2 * totals[..., 0] / (totals[..., 1] + totals[..., 2])
        return dict(zip(patients.tolist(), dice, strict=True))

    def metrics(self) -> dict[str, float]:
        """Return `loss`, `dice_<class>`, `dice_fg` and `dice_legacy_fg`, each NaN where it is undefined.

        The last is for comparison only: it gives 1 to every slice that rightly lacks a class.
        """
        dice = defined_mean(np.array(list(self.patient_dice().values())), axis=0)
        overlap, expected, predicted = self.counts()[:, 1:].T
        return {
            "loss": float(torch.cat(self._losses).cpu().double().mean()) if self._losses else math.nan,
            **{f"dice_{name}": float(value) for name, value in zip(self.names[1:], dice[1:], strict=True)},
            "dice_fg": float(defined_mean(dice[self.foreground])),
            "dice_legacy_fg": float(
                np.mean((2 * overlap + _SMOOTHING) / (expected + predicted + _SMOOTHING))
            ),
        }

    def _masks(self, side: torch.Tensor) -> torch.Tensor:
        """Return a mask for each class, by comparison: `bincount` and `one_hot` wait for the device."""
        if side.ndim == 4 and side.shape[1] == len(self.names):
            return side != 0
        if side.ndim == 3 or (side.ndim == 4 and side.shape[1] == 1):
            labels = torch.arange(len(self.names), device=side.device)
            return side.reshape(len(side), 1, *side.shape[-2:]) == labels[:, None, None]
        raise InputError(
            f"A batch has the shape {tuple(side.shape)}. Give labels (B, H, W), or a channel for each class "
            f"(B, {len(self.names)}, H, W)."
        )


def _patient(stem: str) -> str:
    if not (match := _STEM.fullmatch(str(stem))):
        raise InputError(
            f"The stem {stem!r} is not like Patient_07_0012. Give each slice's patient with `patients`."
        )
    return match[1]
