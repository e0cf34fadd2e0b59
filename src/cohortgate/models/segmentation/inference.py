"""Run a network over a volume: slice by slice along its third axis, or in overlapping windows."""

import itertools
import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cohortgate.core.errors import InputError
from cohortgate.models.pytorch import device_named, torch
from cohortgate.models.segmentation.loading import load_network
from cohortgate.models.segmentation.settings import Inference, Intensity

_WINDOW_SIGMA = 1 / 8
"""The sigma of the Gaussian that weights a window's voxels, as a share of its length."""


class VolumeSegmenter:
    def __init__(self, settings: Inference) -> None:
        self.settings = settings
        self.device = device_named(settings.device)
        self.network = load_network(settings, self.device)

    @torch.inference_mode()
    def __call__(self, image: NDArray[np.float32]) -> NDArray[Any]:
        """Predict labels, or probabilities with the classes last. Slices keep the network's size."""
        if self.settings.window:
            volume = torch.from_numpy(normalised(image, self.settings.intensity))
            return self._output(self._in_windows(volume, self.settings.window)[None]).squeeze(0)
        slices = as_slices(image, self.settings.intensity, self.settings.size)
        batches = [
            self._output(self._probabilities(batch))
            for batch in torch.split(slices, self.settings.batch_size)
        ]
        return np.moveaxis(np.concatenate(batches), 0, 2)

    def _output(self, probabilities: torch.Tensor) -> NDArray[Any]:
        if self.settings.save == "probabilities":
            return probabilities.movedim(1, -1).cpu().numpy()
        labels = probabilities.max(1).indices.cpu().numpy()
        return labels.astype(np.min_scalar_type(probabilities.shape[1] - 1))

    def _in_windows(self, volume: torch.Tensor, window: Sequence[int]) -> torch.Tensor:
        """Blend the probabilities of overlapping windows, in main memory, as a CT may not fit the GPU."""
        shape = volume.shape[1:]
        padded = torch.full((len(volume), *map(max, shape, window)), float(volume.min()))
        inside = (slice(None), *map(slice, shape))
        padded[inside] = volume
        spans = (
            _spans(n, size, self.settings.overlap) for n, size in zip(padded.shape[1:], window, strict=True)
        )
        places = [(slice(None), *place) for place in itertools.product(*spans)]
        x, y, z = (
            torch.exp(-(((torch.arange(n) - (n - 1) / 2) / (n * _WINDOW_SIGMA)) ** 2) / 2) for n in window
        )
        weight = x[:, None, None] * y[:, None] * z
        weights, sums = torch.zeros(padded.shape[1:]), torch.empty(0)
        for start in range(0, len(places), self.settings.batch_size):
            batch = places[start : start + self.settings.batch_size]
            found = self._probabilities(torch.stack([padded[place] for place in batch])).cpu()
            if not start:
                sums = torch.zeros(found.shape[1], *weights.shape)
            for place, probabilities in zip(batch, found, strict=True):
                sums[place] += probabilities * weight
                weights[place[1:]] += weight
        return sums.div_(weights).clamp_(0, 1)[inside]

    def _probabilities(self, batch: torch.Tensor) -> torch.Tensor:
        """Run the network on a batch, and return each class's probability, the background first."""
        # An exported network may accept only one size of batch.
        full = torch.cat([batch, batch[-1:].expand(self.settings.batch_size - len(batch), *batch.shape[1:])])
        try:
            scores = self.network(full.to(self.device))
        except (RuntimeError, AssertionError, ValueError) as error:
            raise InputError(
                f"the network failed on a batch of shape {tuple(full.shape)}. Check `size`, `window` and "
                f"`batch_size`.\n{error}"
            ) from None
        is_tensor = isinstance(scores, torch.Tensor)
        if not is_tensor or scores.shape[:1] + scores.shape[2:] != full.shape[:1] + full.shape[2:]:
            raise InputError(
                f"the network returned {tuple(scores.shape) if is_tensor else f'a {type(scores).__name__}'} "
                f"for a batch of shape {tuple(full.shape)}. Return one tensor of that shape, with a channel "
                "for each class."
            )
        if not scores.is_floating_point() or not scores.isfinite().all():
            raise InputError("the network returned integers, NaN or infinity. Return a score for each class.")
        values: torch.Tensor = scores[: len(batch)].float()
        independent = values.shape[1] == 1 or self.settings.channels == "independent"
        if self.settings.returns == "logits":
            values = values.sigmoid() if independent else values.softmax(1)
        elif values.min() < 0 or values.max() > 1:
            raise InputError(
                "the network returned values outside 0 to 1. If they are logits, set `returns: logits`."
            )
        elif not independent and (values.sum(1) - 1).abs().max() > 0.02:
            raise InputError(
                "the network's probabilities do not add up to 1, so its classes are not exclusive. "
                "Set `channels: independent` and `save: probabilities`, and score them with a threshold."
            )
        return torch.cat([1 - values.amax(1, keepdim=True), values], 1) if independent else values


def normalised(image: NDArray[np.float32], intensity: Intensity) -> NDArray[np.float32]:
    if intensity == "stored":
        return image
    if intensity == "zscore":
        mean, deviation = (f(image, (1, 2, 3), np.float64, keepdims=True) for f in (np.mean, np.std))
        return np.asarray((image - mean) / np.where(deviation, deviation, 1), np.float32)
    low, high = intensity
    return np.asarray((image.clip(low, high) - low) / (high - low), np.float32)


def as_slices(image: NDArray[np.float32], intensity: Intensity, size: tuple[int, int] | None) -> torch.Tensor:
    """Return a 2D network's input, in training too: slices by channels by the first two axes."""
    slices = torch.from_numpy(normalised(image, intensity)).movedim(3, 0).contiguous()
    if size is None or slices.shape[2:] == size:
        return slices
    return torch.nn.functional.interpolate(slices, size, mode="bilinear", antialias=True)


def _spans(length: int, window: int, overlap: float) -> Iterator[slice]:
    """Yield the fewest evenly spaced windows that reach both ends and overlap by at least that share."""
    steps = math.ceil((length - window) / max(1, math.floor(window * (1 - overlap))))
    for step in range(steps + 1):
        start = (length - window) * step // max(steps, 1)
        yield slice(start, start + window)
