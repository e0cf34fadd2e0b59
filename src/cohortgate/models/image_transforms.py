"""Rotate or darken an image, as the transforms of the boxes task define it."""

import hashlib
import math

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from cohortgate.stats.sums import Floats
from cohortgate.tasks.boxes.transforms import Transform

_FILL = (128, 128, 128)
_SHOT_NOISE = math.sqrt(0.0001 * 0.012)
_READ_NOISE = math.exp(2.18 * math.log(_SHOT_NOISE) + 1.2)
"""The variance of the sensor's read noise, in linear light."""


def transformed(image: Image.Image, transform: Transform, image_id: str) -> NDArray[np.uint8]:
    """Return the transformed image as an RGB array. The transform's name and the id seed the noise."""
    if transform.stops is None:
        return np.array(
            image.rotate(transform.degrees, Image.Resampling.BICUBIC, expand=True, fillcolor=_FILL)
        )
    seed = hashlib.sha256(f"solid-mask:{transform.name}:{image_id}".encode()).hexdigest()[:16]
    generator = np.random.default_rng(int(seed, 16))
    light = _linear(np.arange(256) / 255)[np.asarray(image)] * 2.0**-transform.stops
    sensed = generator.poisson(light / _SHOT_NOISE) * _SHOT_NOISE
    sensed += generator.normal(0, math.sqrt(_READ_NOISE), light.shape)
    return np.asarray(
        np.searchsorted(_linear((np.arange(1, 256) - 0.5) / 255), sensed, side="right"), np.uint8
    )


def _linear(srgb: Floats) -> Floats:
    return np.where(srgb <= 0.04045, srgb / 12.92, ((srgb + 0.055) / 1.055) ** 2.4)
