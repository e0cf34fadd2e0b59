"""Time the viewer's list on a comparison of synthetic score tables. Each answer is timed the first time."""

import argparse
import json
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pandas as pd

import cohortgate
from cohortgate.review.answers import Review
from cohortgate.review.study import Given, open_study

TARGET_S = 0.5
"""For each page of the list."""


def write_comparison(folder: Path, size: int) -> None:
    random = np.random.default_rng(0)
    cases = pd.DataFrame({"case": [f"case{number}" for number in range(size)]})
    cohort = cases.assign(site=random.choice(list("ABCDEFGH"), size), sex=random.choice(["F", "M"], size))
    dice = random.beta(8, 2, size)
    for name in ("old", "new"):
        scores = cases.assign(
            dice=(dice + random.normal(0, 0.05, size)).clip(0, 1), hd95=random.gamma(2, 2, size)
        )
        cohortgate.score("table", cohort, scores, lower_is_better=["hd95"]).save(folder / name)
    cohortgate.compare(folder / "old", folder / "new").save(folder / "verdict")


@contextmanager
def timed(step: str, target_s: float | None = None) -> Iterator[None]:
    wall, cpu = time.perf_counter(), time.process_time()
    yield
    wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    missed = " (over the target)" if target_s and wall > target_s else ""
    print(f"| {step}{missed} | {wall * 1000:,.0f} | {cpu * 1000:,.0f} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", type=int, default=100_000)
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        write_comparison(folder, parser.parse_args().cases)
        print("| Step | Wall ms | CPU ms |\n|---|--:|--:|")
        with timed("Open the folder"):
            review = Review(open_study(folder / "verdict", Given()), folder / "marks.csv")
            review.outline({})
        pages = {
            "The first page": {},
            "Another page": {"page": "900"},
            "A subgroup's broken cases": {"in.site": "C", "change": "broken"},
            "Search": {"search": "777"},
            "Sort by id": {"sort": "case"},
        }
        for step, address in pages.items():
            with timed(step, TARGET_S):
                json.dumps(review.page(address))
        for step, answer in {
            "Scatter": review.scatter,
            "Forest plot": review.forest,
            "A case": review.case,
        }.items():
            with timed(step):
                json.dumps(answer({"case": "case7"}))


if __name__ == "__main__":
    main()
