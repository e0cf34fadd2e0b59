"""CPU time for each case on threads, through the cache and on Dask, in processes that are already warm.

A case of a few voxels shows the overhead, and the segmentation benchmark's scans show the work beside it.
Dask's row adds up the client, the scheduler and two workers. The run stops if any way gives other scores.
"""

import argparse
import shutil
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import median

import psutil

from benchmarks.segmentation import CASE_FOLDER
from benchmarks.segmentation.cases import Phantom, files_of, write_pair
from cohortgate.execution.case_cache import CacheRecipe
from cohortgate.execution.executor import Executor
from cohortgate.formats.case_files import CaseFile
from cohortgate.results.scoring import executor_for
from cohortgate.tasks.segmentation.case import CaseFiles, inputs_of
from cohortgate.tasks.segmentation.pair import PairScore, Scorer

COPIES = {"tiny": 1000, "thorax": 60, "body": 16}
Scores = dict[str, PairScore]


def tiny_pair(folder: Path) -> tuple[Path, Path]:
    ball = Phantom.blank((8, 8, 8), (1, 1, 1), seed=0)
    ball.organ(1, (4, 4, 4), 3)
    paths = folder / "tiny_reference.nii.gz", folder / "tiny_prediction.nii.gz"
    write_pair((ball, ball.warped(1)), paths)
    return paths


def linked(pair: tuple[Path, Path], copies: int, folder: Path) -> dict[str, CaseFiles]:
    """Cases that are links to one pair of files. Each has its own name, and so its own cache entry."""
    for side, file in zip(("reference", "prediction"), pair, strict=True):
        (folder / side).mkdir(parents=True)
        for copy in range(copies):
            (folder / side / f"{copy}.nii.gz").symlink_to(file.resolve())
    return {
        path.name: CaseFiles([CaseFile(path)], [CaseFile(folder / "prediction" / path.name)])
        for path in sorted((folder / "reference").iterdir())
    }


def cpu_ms(run: Callable[[], Scores], expected: Scores) -> tuple[float, float]:
    """For each case: in this process, and in all together."""

    def workers_s() -> float:
        return sum(sum(child.cpu_times()[:2]) for child in psutil.Process().children(recursive=True))

    others, start = workers_s(), time.process_time()
    found = run()
    own = time.process_time() - start
    if found != expected:
        raise SystemExit("The scores depend on how they were computed.")
    return 1000 * own / len(found), 1000 * (own + workers_s() - others) / len(found)


def measure(cases: dict[str, CaseFiles], dask: Executor, cache: Path, rounds: int) -> dict[str, float]:
    scorer, caching = Scorer(), executor_for(1, None, cache)
    recipe = CacheRecipe(PairScore, scorer.settings, partial(inputs_of, scorer.finder))
    ways: dict[str, Callable[[], Scores]] = {
        "A plain loop": lambda: {name: scorer.score(case) for name, case in cases.items()},
        "One thread": lambda: Executor().map(scorer.score, cases, ""),
        "Cache miss": lambda: caching.map(scorer.score, cases, "", recipe),
        "Cache hit": lambda: caching.map(scorer.score, cases, "", recipe),
        "Dask": lambda: dask.map(scorer.score, cases, ""),
    }
    expected, _ = ways["A plain loop"](), ways["Dask"]()
    times: dict[str, list[tuple[float, float]]] = {way: [] for way in ways}
    for _ in range(rounds):
        for way, run in ways.items():
            times[way].append(cpu_ms(run, expected))
        shutil.rmtree(cache)
    found = {way: median(total for _, total in own) for way, own in times.items()}
    return found | {"Dask, client and scheduler alone": median(own for own, _ in times["Dask"])}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--folder", type=Path, default=CASE_FOLDER, help="where the scans are kept")
    arguments = parser.parse_args()
    columns = []
    with tempfile.TemporaryDirectory() as temporary, executor_for(2, "dask", False) as dask:
        scratch = Path(temporary)
        for name, copies in COPIES.items():
            pair = tiny_pair(scratch) if name == "tiny" else files_of(name, arguments.folder)
            times = measure(linked(pair, copies, scratch / name), dask, scratch / "cache", arguments.rounds)
            columns.append(times | {"Both files, kB": sum(path.stat().st_size for path in pair) / 1000})
        peak_mb = max(child.memory_info().rss for child in psutil.Process().children()) / 1e6
    print(f"| CPU ms for each case | {' | '.join(COPIES)} |\n|---|{'--:|' * len(COPIES)}")
    for row in columns[0]:
        print(f"| {row} | {' | '.join(f'{column[row]:.2f}' for column in columns)} |")
    print(f"\nThe larger worker holds {peak_mb:.0f} MB.")


if __name__ == "__main__":
    main()
