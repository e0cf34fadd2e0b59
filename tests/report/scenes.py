"""Results of a task that the report has never heard of, in shapes that are awkward to draw."""

from dataclasses import replace

import numpy as np
import pandas as pd

import cohortgate
from cohortgate.core.cohort import Cohort
from cohortgate.core.figures import HeatMap, LinePlot, MarkedCell, MarkedPoint, Series
from cohortgate.core.metric import Metric
from cohortgate.core.options import Options
from cohortgate.core.task import Measurement, Task
from cohortgate.gate.comparable import Named
from cohortgate.gate.verdict import BaselineHistory
from cohortgate.results.scoring import summarise

OVERLAP = Metric(range=(0, 1), headline=True)
DISTANCE = Metric(direction="lower", unit="mm", range=(0, None), headline=True)
BIAS = Metric(direction="zero", unit="years", headline=True)
HOSTILE = ["=1+1", "<script>window.ran=1</script>", "</svg><img src=x>", '"><b>{{7*7}}', "W" * 90]


def result(values, declarations=None, *, cases=None, axes=None, **extras):
    """`values` has each metric's value in each case, with NaN for undefined."""
    size = len(next(iter(values.values())))
    cases = cases or [f"c{index:06}" for index in range(size)]
    numbers = np.concatenate(list(values.values())).astype(float)
    rows = pd.DataFrame(
        {
            "case": cases * len(values),
            "metric": np.repeat(list(values), size),
            "numerator": np.nan_to_num(numbers),
            "denominator": ~np.isnan(numbers),
        }
    )
    measurement = Measurement(
        options=Options(),
        cohort=Cohort(pd.DataFrame(axes or {}, index=cases).sort_index(), "scene"),
        declarations=declarations or dict.fromkeys(values, OVERLAP),
        rows=rows[~rows["case"].isin(extras.get("unscored", ()))],
        reference_hashes=dict.fromkeys(cases, "reference"),
        prediction_hashes=dict.fromkeys(cases, str(np.nansum(numbers))),
        **extras,
    )
    return summarise(Task("invented", 1, Options, None), measurement)


def figures(shift=0.0, text=""):
    rates = 2.0 ** np.arange(-3, 4)
    curve = LinePlot(
        title=f"FROC{text}",
        caption=f"Sensitivity against false marks.{text}",
        x_label=f"False marks per image{text}",
        y_label=f"Sensitivity{text}",
        log2_x=True,
        y_range=(0, 1),
        series=[Series(name=f"All{text}", points=[(x, x / (x + 0.4) - shift) for x in rates])],
        mark=MarkedPoint(x=1, y=1 / 1.4 - shift, label=f"Operating point{text}"),
    )
    grid = HeatMap(
        title="Misses by threshold and pad",
        x_label="Threshold",
        y_label="Pad",
        x_ticks=[step / 100 for step in range(5, 100)],
        y_ticks=[step / 20 for step in range(21)],
        values=[[None if x > 90 else shift + x / 120 / (1 + y / 9) for x in range(95)] for y in range(21)],
        value_label="Miss rate",
        mark=MarkedCell(row=2, column=45, label="Chosen"),
    )
    names = [f"{text}{name}" for name in ("pleural effusion", "nodule", "none")]
    matrix = HeatMap(
        title="Confusion",
        x_label="Prediction",
        y_label="Reference",
        x_ticks=names,
        y_ticks=names,
        values=[[40, 2, 1], [3, 25, 0], [None, 7, 120]],
        value_label=f"Cases{text}",
    )
    return curve, grid, matrix


def clinic(shift=0.0, seed=0, **extras):
    """Three kinds of metric in 120 cases. `shift` harms the small ones, and site C is tiny."""
    shared, own = np.random.default_rng(0), np.random.default_rng(seed + 1)
    small = np.arange(120) % 3 == 0
    overlap = np.clip(shared.normal(0.8, 0.07, 120) + own.normal(0, 0.03, 120) - shift * small, 0, 1)
    overlap[:2] = 0.1
    distance = shared.lognormal(1, 0.5, 120) * own.lognormal(0, 0.2, 120)
    distance[5 + seed] = np.nan
    return result(
        {"overlap": overlap, "distance": distance, "found": own.random(120) > 0.1},
        {"overlap": OVERLAP, "distance": DISTANCE, "found": Metric.share(headline=True)},
        axes={"size": np.where(small, "small", "large"), "site": ["A"] * 60 + ["B"] * 57 + ["C"] * 3},
        **extras,
    )


def every_rule():
    rules = {
        "require": [
            {"metric": "overlap", "margin": 0.04, "by": "all"},
            {"metric": "distance", "at_most": 3.2, "by": ["size"]},
            {"metric": "overlap", "at_least": 0.7},
            {"metric": "overlap", "broken_by": 0.15, "max_share": 0.1, "by": ["size"]},
        ],
        "watch": [{"metric": "distance", "by": "all"}],
        "never_worse": ["found"],
        "sentinels": ["c000003"],
    }
    sides = clinic(figures=figures()), clinic(0.1, 1, figures=figures(0.1), unscored=["c000119"])
    comparison = cohortgate.compare(*sides, rules)
    judgement = comparison.judgement
    history = BaselineHistory(
        first_baseline=judgement.baseline[0],
        since_first=judgement.differences,
        promotions=3,
        candidates_judged=7,
    )
    return replace(comparison, judgement=judgement.model_copy(update={"history": history}))


def estimator(bias, seed=0):
    """A signed error and two scores in 120 cases. Site B adds `bias` to the error, and site C is tiny."""
    shared, own = np.random.default_rng(0), np.random.default_rng(seed + 1)
    site = np.array(["A"] * 60 + ["B"] * 57 + ["C"] * 3)
    values = {
        "bias": shared.normal(-0.8, 2, 120) + own.normal(0, 0.5, 120) + bias * (site != "A"),
        "overlap": np.clip(shared.normal(0.8, 0.07, 120) + own.normal(0, 0.03, 120), 0, 1),
        "distance": shared.lognormal(1, 0.5, 120) * own.lognormal(0, 0.2, 120),
    }
    declarations = {"bias": BIAS, "overlap": OVERLAP, "distance": DISTANCE}
    return result(values, declarations, axes={"site": site}, figures=figures()[:1])


def guards():
    rules = {
        "require": [
            *({"metric": "overlap", "margin": 0.03, "guard": own} for own in ("usual", "none", "worst_case")),
            *({"metric": "distance", "margin": 0.5, "statistic": own} for own in ("mean", "median", "p95")),
            {"metric": "bias", "within": 1.5, "by": {"site": ["A", "B"]}},
            {"metric": "bias", "margin": 0.5},
        ],
        "watch": {"metric": "bias", "by": "site"},
        "sentinels": "c000070",
    }
    return cohortgate.compare(estimator(0), estimator(-2, 1), rules)


def goals(seeds=1):
    rules = [
        {"metric": "overlap", "at_least": 0.77, "by": "site"},
        {"metric": "distance", "statistic": "median", "at_most": 4},
        {"metric": "bias", "within": 1.5, "by": {"site": ["A", "B"]}},
    ]
    return cohortgate.check([estimator(-2, seed) for seed in range(seeds)], {"require": rules})


def passing():
    return cohortgate.compare(clinic(), clinic())


def seeds():
    sides = [[clinic(seed=seed, figures=figures()[:1]) for seed in side] for side in ((0, 1, 2), (3, 4))]
    return cohortgate.compare(*sides, {"require": {"metric": "overlap", "margin": 0.002}})


def one_case():
    return cohortgate.compare(result({"overlap": [0.9]}), result({"overlap": [0.5]}))


def undefined():
    nothing = [np.nan] * 12
    declarations = {"overlap": OVERLAP, "free": Metric(headline=True)}
    sides = [result({"overlap": nothing, "free": free}, declarations) for free in ([3] * 12, nothing)]
    return cohortgate.compare(*sides)


def classes():
    names = [f"overlap/organ {index}" for index in range(104)]
    declarations = {"overlap/fg": OVERLAP.macro(names)} | dict.fromkeys(names, OVERLAP)
    random = np.random.default_rng(0)
    before = random.uniform(0.6, 0.9, (104, 40))
    after = before + random.normal(0, 0.02, before.shape)
    after[50:] -= 0.1
    before[7], after[7] = 0.05, 0.05
    axes = {"site": ["A", "B"] * 20}
    return cohortgate.compare(
        *(result(dict(zip(names, side, strict=True)), declarations, axes=axes) for side in (before, after))
    )


def hostile():
    def side(value):
        card = result(
            {name: value + np.arange(15) / 200 for name in HOSTILE},
            dict.fromkeys(HOSTILE, Metric(range=(0, 1), unit="<i>", headline=True)),
            cases=[*HOSTILE, *"abcdefghij"],
            axes={HOSTILE[2]: HOSTILE * 3, "patient": [f"@{name}{n}" for name in HOSTILE for n in range(3)]},
            notes=tuple(HOSTILE),
            figures=figures(text=HOSTILE[2]),
        )
        return Named("</title>" + "".join(HOSTILE), card)

    return cohortgate.compare(
        side(0.17), side(0.01), {"watch": {"metric": "*", "by": "all"}, "sentinels": HOSTILE}
    )


def three_sites():
    """Three of ten sites lose 0.2, which also fails the whole cohort and five other axes."""
    random, index = np.random.default_rng(0), np.arange(400)
    before = random.uniform(0.6, 0.9, 400)
    after = before + random.normal(0, 0.01, 400) - 0.2 * np.isin(index % 10, (3, 7, 8))
    axes = {name: random.choice(["x", "y"], 400) for name in "abcde"} | {
        "site": [f"S{n % 10}" for n in index]
    }
    return cohortgate.compare(*(result({"overlap": side}, axes=axes) for side in (before, after)))


def small_rates():
    values = np.linspace(0.98, 1.02, 40)
    sides = [result({"rate": rate * values, "rare": rate * values / 100}) for rate in (0.00131, 0.00125)]
    return cohortgate.compare(*sides)


SCENES = [every_rule, guards, passing, seeds, one_case, undefined, classes, hostile]
