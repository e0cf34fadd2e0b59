"""How often `max_gap` passes and fails, in simulated cohorts whose true gap is known.

With `--nih FOLDER`, it instead sets the gaps' intervals beside a bootstrap over patients that shares no code.
"""

import argparse
from collections import Counter
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import special

import cohortgate
from cohortgate.core.metric import Metric
from cohortgate.gate.gaps import GapClaim
from cohortgate.stats.contrast import Contrast
from cohortgate.stats.estimator import Sample
from cohortgate.stats.estimators.auroc import Area
from cohortgate.stats.estimators.ratio import sample_of
from cohortgate.stats.gap import Gap
from cohortgate.stats.sums import Floats, Indices

Side = Callable[[np.random.Generator, Floats, Indices, int, float], Sample]
"""Draw one side, from each case's latent value and patient, the number of patients, and the side's loss."""


def _summed(metric: Metric, values: Floats, patients: Indices, count: int) -> Sample:
    return sample_of(metric, np.bincount(patients, values, count), np.bincount(patients, minlength=count))


def mean(_: np.random.Generator, latent: Floats, patients: Indices, count: int, loss: float) -> Sample:
    return _summed(Metric(), 0.8 - loss + 0.1 * latent, patients, count)


def skewed(_: np.random.Generator, latent: Floats, patients: Indices, count: int, loss: float) -> Sample:
    """Dice with a long tail of poor cases."""
    return _summed(Metric(), 1 - (0.1 + loss) * -np.log(special.ndtr(latent)), patients, count)


def share(_: np.random.Generator, latent: Floats, patients: Indices, count: int, loss: float) -> Sample:
    return _summed(Metric.share(), 1.0 * (special.ndtr(latent) < 0.9 - loss), patients, count)


def auroc(random: np.random.Generator, latent: Floats, patients: Indices, count: int, loss: float) -> Sample:
    positive = random.random(len(latent)) < 0.3
    scores = latent + positive * np.sqrt(2) * special.ndtri(0.85 - loss)
    return Area.of(Metric(range=(0, 1)), scores, positive, patients, count)


def draw(random: np.random.Generator, side: Side, sizes: tuple[int, int, int], loss: float) -> Gap:
    """Draw a gap. `sizes` are the subgroup's patients, the rest's, and how many of them are in both."""
    inside, outside, shared = sizes
    count = inside + outside - shared
    effect, samples = random.normal(size=count), []
    for patients, own in ((np.arange(inside - shared, count), 0.0), (np.arange(inside), loss)):
        latent = np.sqrt(0.7) * effect[patients] + np.sqrt(0.3) * random.normal(size=len(patients))
        samples.append(side(random, latent, patients, count, own))
    return Gap(Contrast(samples[:1], samples[1:]))


def simulate(cohorts: int) -> None:
    print("| Metric | Limit | Patients | Covered | False pass | False fail | Pass at 0 | Fail at twice |")
    print("|---" * 8 + "|")
    for side, limit in ((mean, 0.05), (skewed, 0.05), (share, 0.1), (auroc, 0.1)):
        for sizes in ((40, 400, 0), (200, 400, 0), (200, 400, 150), (60, 60, 60)):
            random, found = np.random.default_rng(0), Counter[object]()
            for times in (1, 0, 2):
                for _ in range(cohorts):
                    gap = draw(random, side, sizes, times * limit)
                    found[times, GapClaim.at_most(gap, limit).verdict().value] += 1
                    low, high = gap.interval()
                    found[times, "covered"] += low <= -times * limit <= high
            keys = (1, "covered"), (1, "pass"), (1, "fail"), (0, "pass"), (2, "fail")
            cells = [
                side.__name__,
                limit,
                ", ".join(map(str, sizes)),
                *(f"{found[k] / cohorts:.1%}" for k in keys),
            ]
            print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def _areas(scores: Floats, positive: Floats, patients: Indices, draws: Floats) -> Floats:
    """Return the AUROC in each resample, by counting the negatives under each positive."""
    order = np.argsort(scores[positive == 0])
    ranked, negatives = scores[positive == 0][order], patients[positive == 0][order]
    left, right = (np.searchsorted(ranked, scores[positive == 1], side) for side in ("left", "right"))
    below = np.pad(draws[:, negatives].cumsum(axis=1), [(0, 0), (1, 0)])
    weights = draws[:, patients[positive == 1]]
    return np.asarray(
        (weights * (below[:, left] + below[:, right]) / 2).sum(1) / weights.sum(1) / below[:, -1]
    )


def against_bootstrap(folder: Path, resamples: int) -> None:
    labels, scores = (
        pd.read_csv(folder / f"{name}.csv.gz", index_col=0).rename_axis("case")
        for name in ("labels", "zech_pretrained")
    )
    scores, findings = scores.loc[labels.index], list(scores.columns)
    cohort = labels[["patient_id", "sex", "view"]].rename(columns={"patient_id": "patient"})
    result = cohortgate.score(
        "classification", *(t.reset_index() for t in (labels[findings], scores, cohort))
    )
    patients, ids = pd.factorize(cohort["patient"])
    draws = np.random.default_rng(1).multinomial(len(ids), np.full(len(ids), 1 / len(ids)), resamples)
    levels, rows = cohort.assign(**{"sex*view": cohort["sex"] + ", " + cohort["view"]}), []
    for finding in findings:
        columns = scores[finding].to_numpy(), labels[finding].to_numpy(), patients
        for gap in result.gaps(f"auroc/{finding.lower()}", ["sex", "view", "sex*view"]):
            if gap.fewest_patients >= 50 and gap.level not in ("M", "PA"):
                inside = (levels[gap.axis] == gap.level).to_numpy()
                own, rest = (_areas(*(c[side] for c in columns), draws) for side in (inside, ~inside))  # type: ignore[call-arg]
                rows.append([gap.low, gap.high, *np.percentile(own - rest, [2.5, 97.5])])
    ours, theirs = np.hsplit(np.array(rows), 2)
    widths = np.percentile(np.diff(ours) / np.diff(theirs), [0, 50, 100]).round(2)
    apart = np.percentile(np.abs(ours - theirs), [50, 100]).round(4)
    print(f"{len(rows)} gaps. Width over the bootstrap's (least, median, most): {widths}.")
    print(f"Distance between the ends (median, most): {apart}.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=1000, help="simulated cohorts, or resamples")
    parser.add_argument("--nih", type=Path)
    arguments = parser.parse_args()
    if arguments.nih:
        against_bootstrap(arguments.nih, arguments.repeats)
    else:
        simulate(arguments.repeats)
