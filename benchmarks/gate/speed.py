"""Time a result's intervals against `scipy.stats.bootstrap`, and `cohortgate compare` on a large cohort.

The run stops if SciPy's intervals differ from ours.
"""

import argparse
import json
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from statistics import median
from unittest.mock import patch

from benchmarks.segmentation.command import COHORTGATE, print_row, run

PARTS = ("intervals", "compare")
SCIPY_BATCH = 10
"""Its fastest, of sizes from 1 to 200. Its default, all resamples at once, would need 16 GB."""
EVERYWHERE = {"metric": "*", "by": "all"}
RULES = {
    "no rules": {},
    "every rule in every subgroup": {
        "require": [
            EVERYWHERE | {"margin": 0},
            EVERYWHERE | {"at_least": 0.5},
            EVERYWHERE | {"broken_by": 0.3, "max_share": 0.05},
        ],
        "watch": [EVERYWHERE],
        "never_worse": ["*"],
        "sentinels": ["case-7"],
    },
}
"""The sides are equally good, so most margins of 0 are inconclusive and search for the patients needed."""


def interval_seconds(rounds: int, cases: int = 5_000, statistics: int = 40) -> tuple[float, float]:
    """The median CPU time of ours, from the observations to the finished estimates, and of SciPy's."""
    import numpy as np
    import pandas as pd
    from scipy import stats

    import cohortgate
    from cohortgate.core.observations import WHOLE
    from cohortgate.stats.estimates import estimate_result

    values = np.random.default_rng(0).random((statistics, cases))
    cohort = pd.DataFrame({"case": [f"{case:06}" for case in range(cases)]})
    result = cohortgate.score(
        "table", cohort, cohort.assign(**{f"m{i}": row for i, row in enumerate(values)})
    )
    ours, theirs = [], []
    for _ in range(rounds):
        start = time.process_time()
        found = estimate_result(result.observations, None, result.case_table, result.declarations)[WHOLE]
        middle = time.process_time()
        expected = stats.bootstrap(
            [values],
            np.mean,
            axis=-1,
            n_resamples=10_000,
            batch=SCIPY_BATCH,
            method="percentile",
            rng=np.random.default_rng(0),
        )
        ours.append(middle - start)
        theirs.append(time.process_time() - middle)
        bounds = [(estimate.low, estimate.high) for estimate in found.values()]
        np.testing.assert_allclose(np.transpose(bounds), expected.confidence_interval, rtol=1e-11)
    return median(ours), median(theirs)


def write_bundles(folder: Path, cases: int) -> None:
    """Five continuous metrics and five binary, a patient for each case, and 15 axes of two levels.

    Every case is then in half of the 30 subgroups, which is the most work that they can make.
    """
    import numpy as np
    import pandas as pd

    import cohortgate

    rng = np.random.default_rng(0)
    ids = pd.DataFrame({"case": [f"case-{case}" for case in range(cases)]})
    cohort = ids.assign(**{f"axis{axis}": rng.choice(["a", "b"], cases) for axis in range(15)})
    ease = rng.beta(8, 2, (10, cases))
    for side in ("baseline", "candidate"):
        scores = {f"score{i}": ease[i] + rng.normal(0, 0.05, cases) for i in range(5)}
        scores |= {f"right{i}": 1.0 * (rng.random(cases) < ease[5 + i]) for i in range(5)}
        # `compare` does not read a result's own intervals, which would take minutes to resample in full.
        with patch("cohortgate.stats.bootstrap.RESAMPLES", 20):
            cohortgate.score("table", cohort, ids.assign(**scores)).save(folder / side)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=PARTS, help=f"any of {', '.join(PARTS)}; default: all")
    parser.add_argument("--cases", type=int, default=100_000, help="for `compare`")
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(PARTS):
        parser.error(f"unknown parts: {', '.join(sorted(unknown))}")

    # A child's peak memory starts from its parent's, so this process does no heavy work itself.
    with ProcessPoolExecutor(1, get_context("spawn")) as worker, tempfile.TemporaryDirectory() as temporary:
        if "intervals" in arguments.parts:
            ours, theirs = worker.submit(interval_seconds, arguments.rounds).result()
            print(f"Intervals: {ours:.3f} s, and SciPy's {theirs:.2f} s: {theirs / ours:.1f}x.")
        if "compare" in arguments.parts:
            folder = Path(temporary)
            worker.submit(write_bundles, folder, arguments.cases).result()
            command = [
                COHORTGATE,
                "compare",
                folder / "baseline",
                folder / "candidate",
                "--out",
                folder / "out",
            ]
            print("| `compare` with | Wall s | CPU s | Peak MB |\n|---|--:|--:|--:|")
            for name, rules in RULES.items():
                (folder / "rules.yaml").write_text(json.dumps(rules))
                # A verdict is an exit code, and `run` takes any but 0 for a failure.
                judged = [
                    "sh",
                    "-c",
                    '"$@"; case $? in 0|1|3) ;; *) exit 1; esac',
                    "sh",
                    *command,
                    "--rules",
                    folder / "rules.yaml",
                ]
                print_row(name, [run(judged) for _ in range(arguments.rounds)])


if __name__ == "__main__":
    main()
