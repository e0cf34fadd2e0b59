"""Run a configured torch module on one film."""

import math
import pkgutil
import sys
from collections import Counter
from contextlib import redirect_stdout
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from cohortgate.core.errors import InputError, listing
from cohortgate.models.agent.imaging.masks import Masks
from cohortgate.models.agent.imaging.settings import OPERATING_POINT, NetworkSettings
from cohortgate.models.pytorch import device_named, torch
from cohortgate.models.segmentation.loading import load_state, weights_file


def network_input(film: Image.Image, settings: NetworkSettings) -> torch.Tensor:
    """Return the film as 1 x size x size, undistorted, from -1024 for black to 1024 for white."""
    side = max(film.size) if settings.square == "pad" else min(film.size)
    left, top = _corner(film, side)
    square = film.crop((-left, -top, side - left, side - top))
    resized = square.convert("F").resize((settings.size, settings.size), Image.Resampling.BILINEAR)
    return (torch.from_numpy(np.array(resized))[None] / 255 * 2 - 1) * 1024


def _corner(film: Image.Image, side: int) -> tuple[int, int]:
    """Return the film's top left corner when it is centred on a square."""
    return (side - film.width) // 2, (side - film.height) // 2


class Network:
    def __init__(self, settings: NetworkSettings) -> None:
        self.settings = settings
        self._device = device_named(settings.device)
        self._module = _built(settings).to(self._device).eval()
        self._labels = _labels(settings, self._module)
        self.caveat: str | None = getattr(self._module, "caveat", None)

    def scores(self, film: Image.Image) -> dict[str, float]:
        """Return each label's score, less the untrained ones that torchxrayvision leaves unnamed or NaN."""
        output = self._output(film, dimensions=2)
        if self.settings.returns == "logits":
            output = output.softmax(0) if self.settings.channels == "exclusive" else output.sigmoid()
        pairs = zip(self._labels, output.tolist(), strict=True)
        scores = {label: score for label, score in pairs if label and not math.isnan(score)}
        if not scores:
            raise InputError("it gives no label a score. Check its weights.")
        if not all(0 <= score <= 1 for score in scores.values()):
            raise InputError("its scores are not between 0 and 1. Set `returns: logits`.")
        return scores

    def masks(self, film: Image.Image, size: tuple[int, int]) -> Masks:
        """Return each label's mask on a grid of `size`, which covers the film and none of the padding."""
        if self.settings.square == "crop":
            raise InputError("cropping could cut off the lungs' edges. Set `square: pad` for a segmenter.")
        output = self._output(film, dimensions=4)
        if not output.isfinite().all():
            raise InputError("its output is not finite. Check its weights.")
        is_logits = self.settings.returns != "probabilities"
        if is_logits == bool(output.min() >= 0 and output.max() <= 1):
            given, other = ("logits", "probabilities") if is_logits else ("probabilities", "logits")
            raise InputError(f"its output does not look like {given}. Set `returns: {other}`.")
        # Thresholding comes after resampling, so that an edge is placed more finely than the network's pixel.
        planes = np.stack([_on_film(plane, film, size) for plane in output.numpy()])
        if self.settings.channels == "exclusive":
            inside = planes.argmax(0) == np.arange(len(planes))[:, None, None]
        else:
            inside = planes > (0 if is_logits else OPERATING_POINT)
        return {label: mask for label, mask in zip(self._labels, inside, strict=True) if label}

    def _output(self, film: Image.Image, *, dimensions: int) -> torch.Tensor:
        batch = network_input(film, self.settings)[None].to(self._device)
        try:
            with torch.inference_mode(), redirect_stdout(sys.stderr):
                output = self._module(batch)
        except Exception as error:  # The module is the user's.
            raise InputError(f"it failed on this image ({type(error).__name__}: {error}).") from None
        found = tuple(output.shape) if isinstance(output, torch.Tensor) else ()
        if len(found) != dimensions or found[:2] != (1, len(self._labels)):
            wanted = f"(1, {len(self._labels)}{', height, width' * (dimensions > 2)})"
            raise InputError(
                f"it gives {found or type(output).__name__}, where {wanted} is needed. "
                "Correct `factory` or `labels`."
            )
        first: torch.Tensor = output[0].float().cpu()
        return first


def _on_film(plane: NDArray[np.float32], film: Image.Image, size: tuple[int, int]) -> NDArray[np.float32]:
    side = max(film.size)
    (left, top), (rows, columns) = _corner(film, side), plane.shape
    box = (
        left * columns / side,
        top * rows / side,
        (left + film.width) * columns / side,
        (top + film.height) * rows / side,
    )
    return np.asarray(Image.fromarray(plane).resize(size, Image.Resampling.BILINEAR, box))


def _built(settings: NetworkSettings) -> torch.nn.Module:
    try:
        # torchxrayvision prints as it downloads, and standard output is for the answer.
        with redirect_stdout(sys.stderr):
            module = pkgutil.resolve_name(settings.factory)(**settings.arguments)
    except Exception as error:  # The factory is the user's.
        remedy = "Check `factory` and `arguments`"
        if isinstance(error, ImportError) and settings.factory.startswith("torchxrayvision."):
            remedy = "Run `pip install 'cohortgate[xray]'`"
        raise InputError(f"it cannot be built ({type(error).__name__}: {error}). {remedy}.") from None
    if not isinstance(module, torch.nn.Module):
        raise InputError("it gives no torch module. Correct `factory`.")
    if settings.weights:
        load_state(module, weights_file(settings.weights), settings.weights_key)
    return module


def _labels(settings: NetworkSettings, module: torch.nn.Module) -> list[str]:
    own: Any = getattr(module, "pathologies", getattr(module, "targets", ()))
    labels = [str(label).strip() for label in settings.labels or own]
    if not labels:
        raise InputError("it has no `pathologies` or `targets`. Name its outputs in `labels`.")
    if twice := [label for label, count in Counter(labels).items() if label and count > 1]:
        raise InputError(f"several of its outputs are named {listing(twice)}. Correct `labels`.")
    return labels
