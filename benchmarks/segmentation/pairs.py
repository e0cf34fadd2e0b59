"""Time reading and scoring one pair of .nii.gz files, against exacta and MONAI.

The tools take turns in one process, and each figure is the median CPU time of the rounds. The run stops
if a peer's numbers differ from ours.
"""

import argparse
import importlib
import time
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import median

import numpy as np

from benchmarks.segmentation import CASE_FOLDER, Scores
from benchmarks.segmentation.cases import REAL, SYNTHETIC, files_of
from benchmarks.segmentation.peers import with_exacta, with_monai
from cohortgate.formats.case_files import CaseFile
from cohortgate.tasks.segmentation.case import CaseFiles
from cohortgate.tasks.segmentation.pair import Scorer

Tool = Callable[[Path, Path], Scores]


def with_cohortgate(reference: Path, prediction: Path, *, fingerprint: bool) -> Scores:
    pair = Scorer(fingerprint=fingerprint).score(CaseFiles([CaseFile(reference)], [CaseFile(prediction)]))
    return {
        label: (score.dice, score.hd95_mm, score.assd_mm)
        for label, score in pair.classes.items()
        if score.reference_voxels and score.prediction_voxels
    }


def cpu_ms(tool: Tool, files: tuple[Path, Path], expected: Scores, *, rtol: float = 0) -> float:
    start = time.process_time()
    scores = tool(*files)
    elapsed = time.process_time() - start
    np.testing.assert_array_equal(list(scores), list(expected))
    np.testing.assert_allclose(list(scores.values()), list(expected.values()), rtol=rtol, atol=1e-9)
    return 1000 * elapsed


def measure(name: str, folder: Path, rounds: int, *, monai: bool) -> str:
    """One row of the table."""
    files = files_of(name, folder)
    plain, hashing = (partial(with_cohortgate, fingerprint=choice) for choice in (False, True))
    expected = plain(*files)
    ours, fingerprinted, exacta = [], [], []
    for _ in range(rounds):
        # Each of our runs follows one of exacta's, so neither finds the processor's caches warm.
        for times, tool in ((ours, plain), (fingerprinted, hashing)):
            exacta.append(cpu_ms(with_exacta, files, expected))
            times.append(cpu_ms(tool, files, expected))
    ours_ms, fingerprinted_ms, exacta_ms = median(ours), median(fingerprinted), median(exacta)
    cells = [
        name,
        f"{ours_ms:,.1f}",
        f"{fingerprinted_ms:,.1f}",
        f"{exacta_ms:,.0f}",
        f"{exacta_ms / ours_ms:.1f}",
    ]
    if monai:
        monai_ms = cpu_ms(with_monai, files, expected, rtol=1e-5)  # It works in single precision.
        cells += [f"{monai_ms:,.0f}", f"{monai_ms / ours_ms:,.0f}"]
    return f"| {' | '.join(cells)} |"


def main() -> None:
    names = [*REAL, *SYNTHETIC]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=names, help=f"any of {', '.join(names)}; default: all")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--monai", action="store_true", help="also run MONAI, once for each case (minutes)")
    parser.add_argument("--folder", type=Path, default=CASE_FOLDER, help="where synthetic cases are kept")
    arguments = parser.parse_args()
    if unknown := set(arguments.cases) - set(names):
        parser.error(f"unknown cases: {', '.join(sorted(unknown))}")

    columns = ["cohortgate ms", "With fingerprints ms", "exacta ms", "Ratio"]
    if arguments.monai:
        warnings.filterwarnings("ignore", category=FutureWarning, module="monai")
        importlib.import_module("monai.metrics.utils")  # Or its first run would be charged for the import.
        columns += ["MONAI ms", "Ratio"]
    print(f"| Case | {' | '.join(columns)} |\n|---|{'--:|' * len(columns)}")
    for name in arguments.cases:
        print(measure(name, arguments.folder, arguments.rounds, monai=arguments.monai), flush=True)


if __name__ == "__main__":
    main()
