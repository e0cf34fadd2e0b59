"""The part of `score` that no worker shortens: finding the files, the intervals and the bundle.

It runs in full on a cohort of links, each case its own patient at one of five sites. Only the workers' part
is left out: every case is given the thorax's scores, with noise so that no two are alike.
"""

import argparse
import gc
import resource
import sys
import tempfile
import time
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.scale.overhead import linked
from benchmarks.segmentation import CASE_FOLDER
from benchmarks.segmentation.cases import files_of
from cohortgate.execution.executor import Executor
from cohortgate.results.scoring import score_with
from cohortgate.tasks.segmentation.pair import PairScore

_VARIED = ("dice", "hd95_mm", "assd_mm", "nsd")


@dataclass(frozen=True)
class Replay(Executor):
    spent_s: list[float] = field(default_factory=list)

    def map(self, function: Any, work: Mapping[str, Any], *_: Any, **__: Any) -> dict[str, PairScore]:
        if not work:
            return {}
        start = time.process_time()
        first, rng = function(next(iter(work.values()))), np.random.default_rng(0)

        def varied(score: Any) -> Any:
            return replace(score, **{name: getattr(score, name) * rng.uniform(0.8, 1) for name in _VARIED})

        scores = {
            case: replace(first, classes={label: varied(own) for label, own in first.classes.items()})
            for case in work
        }
        self.spent_s.append(time.process_time() - start)
        return scores


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", type=int, default=100_000)
    parser.add_argument("--folder", type=Path, default=CASE_FOLDER, help="where the scans are kept")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        linked(files_of("thorax", arguments.folder), arguments.cases, folder)
        rows = "".join(f"{case},{'ABCDE'[case % 5]}\n" for case in range(arguments.cases))
        (folder / "cohort.csv").write_text(f"case,site\n{rows}")

        gc.set_threshold(100_000)  # As the command does.
        replay, start = Replay(), time.process_time()
        sides = folder / "reference", folder / "prediction"
        result = score_with("segmentation", *sides, folder / "cohort.csv", {}, replay)
        start += sum(replay.spent_s)
        scored = time.process_time()
        result.save(folder / "bundle")
        saved = time.process_time()
        bundle_mb = sum(path.stat().st_size for path in (folder / "bundle").iterdir()) / 1e6
    peak_mb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
    print(
        f"{arguments.cases:,} cases: {scored - start:.0f} s of CPU up to the intervals, "
        f"{saved - scored:.0f} s to write a bundle of {bundle_mb:.0f} MB, and a peak of {peak_mb:.0f} MB."
    )


if __name__ == "__main__":
    main()
