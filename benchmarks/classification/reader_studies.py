"""Coverage and power of a reader study's intervals, in the model of Roe and Metz (1997).

Run `python -m benchmarks.classification.reader_studies`. A rating is the sum of normal effects of the truth,
the reader, the case and their interactions, with one another and with the way of reading.
"""

import sys
from collections.abc import Callable

import numpy as np
from scipy.special import ndtr

from cohortgate.core.metric import Metric
from cohortgate.stats.estimators.auroc import Area
from cohortgate.stats.matched import matched_samples
from cohortgate.stats.reader_contrast import ReaderContrast
from cohortgate.stats.sums import Floats

EACH = 50
"""Positive cases, and negative ones."""
READER = 0.03
"""The variance of a reader's effect, and of its interaction with the way of reading."""
SEPARATION, CUT = 1.5, 1.0
POSITIVE, PATIENTS = np.arange(2 * EACH) < EACH, np.arange(2 * EACH)


def ratings(rng: np.random.Generator, readers: int, gain: float, *, is_model: bool) -> Floats:
    """Return ratings by way of reading, reader and case. A model is one second reader, with no own effect."""
    shapes = {(1, 1): 0.3, (2, 1): 0.3, (1, readers): 0.2, (2, readers): 0.2}
    noise = sum(rng.normal(0, variance**0.5, (*shape, 2 * EACH)) for shape, variance in shapes.items())
    skill = sum(rng.normal(0, READER**0.5, (ways, readers, 2)) for ways in (1, 2))
    found = noise + np.array([SEPARATION, SEPARATION + gain])[:, None, None] * POSITIVE
    skilled = found + np.asarray(skill)[..., POSITIVE.astype(int)]
    return np.array([skilled[0], found[1, [0] * readers] if is_model else skilled[1]])


def areas(found: Floats, *, split: bool = False) -> ReaderContrast:
    """With `split`, odd and even readers read different halves of the cases."""
    read = [(reader % 2 == PATIENTS % 2) | (not split) for reader in range(found.shape[1])]
    before, after = (
        [
            Area.of(Metric(range=(0, 1)), own[rows], POSITIVE[rows], PATIENTS[rows], 2 * EACH)
            for own, rows in zip(way, read, strict=True)
        ]
        for way in found
    )
    return ReaderContrast(before, after)


def matched(found: Floats) -> ReaderContrast:
    pairs = [matched_samples(found[1, 0], POSITIVE, own > CUT, PATIENTS, 2 * EACH) for own in found[0]]
    return ReaderContrast([own for own, _ in pairs], [own for _, own in pairs], bootstrapped=True)


def true_area(gain: float, *, is_model: bool) -> float:
    spread = (2 + 4 * READER) ** 0.5
    return float(ndtr((SEPARATION + gain) / (2**0.5 if is_model else spread)) - ndtr(SEPARATION / spread))


def true_matched(gain: float, **_: bool) -> float:
    spread = (1 + 2 * READER) ** 0.5
    return float(ndtr((SEPARATION + gain - CUT) / spread) - ndtr((SEPARATION - CUT) / spread))


def main(studies: int) -> None:
    scenes: list[tuple[str, bool, Callable[[Floats], ReaderContrast], Callable[..., float], int]] = [
        ("AUROC, aided", False, areas, true_area, studies),
        ("AUROC, aided, split", False, lambda found: areas(found, split=True), true_area, studies),
        ("AUROC, model", True, areas, true_area, studies),
        ("matched sensitivity", True, matched, true_matched, studies // 4),
    ]
    print("scene, readers, gain, true difference, covered, wholly above, covered by patients alone, power")
    for name, is_model, contrast_of, truth_of, count in scenes:
        for readers, gain in ((5, 0.0), (5, 0.5), (10, 0.5)):
            rng, truth, outcomes = np.random.default_rng(0), truth_of(gain, is_model=is_model), []
            for _ in range(count):
                contrast = contrast_of(ratings(rng, readers, gain, is_model=is_model))
                assert contrast.sampling
                (low, high), (narrow_low, narrow_high) = contrast.interval(), contrast.sampling.bounds()
                outcomes.append(
                    (low <= truth <= high, low > truth, narrow_low <= truth <= narrow_high, low > 0)
                )
            shares = ", ".join(f"{share:.3f}" for share in np.mean(outcomes, axis=0))
            print(f"{name}, {readers}, {gain}, {truth:.3f}, {shares}", flush=True)


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 2000)
