"""Time `cohortgate score segmentation` on a cohort of thorax cases, against a nibabel and exacta script.

Whole commands are fresh processes, so their times include starting Python and the imports. The scoring
alone is `Scorer.score` over the same cases on the command's executor, in a process that is already warm.
The run stops if the script's numbers differ from the command's.
"""

import argparse
import csv
import math
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from statistics import median
from typing import NamedTuple

from benchmarks.segmentation import CASE_FOLDER

JOBS = (1, 2)
PARTS = ("command", "scoring", "memory")
COHORTGATE = Path(sys.executable).with_name("cohortgate")

Command = Sequence[str | Path]
Folders = tuple[Path, Path]
"""The references and the predictions."""


class Cost(NamedTuple):
    wall_s: float
    cpu_s: float
    peak_mb: float


def write_cohort(folders: Folders, cases: int) -> None:
    """A different thorax for each case."""
    from benchmarks.segmentation.cases import thorax, write_pair

    for case in range(cases):
        reference, prediction = (folder / f"case_{case:03}.nii.gz" for folder in folders)
        if not (reference.exists() and prediction.exists()):
            write_pair(thorax(seed=case), (reference, prediction))


def repeated(folders: Folders, copies: int, scratch: Path) -> Folders:
    """A larger cohort, of links to the same files."""
    larger = scratch / "references", scratch / "predictions"
    for folder, links in zip(folders, larger, strict=True):
        links.mkdir()
        for file in folder.iterdir():
            for copy in range(copies):
                (links / f"{copy}_{file.name}").symlink_to(file.resolve())
    return larger


def score_command(folders: Folders, jobs: int, scratch: Path) -> Command:
    return [COHORTGATE, "score", "segmentation", *folders, "--out", scratch / "bundle", "--jobs", str(jobs)]


def run(command: Command, output: Path = Path(os.devnull)) -> Cost:
    start = time.perf_counter()
    with output.open("wb") as stdout, subprocess.Popen(command, stdout=stdout) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"This command failed: {' '.join(map(str, command))}")
    bytes_per_unit = 1 if sys.platform == "darwin" else 1024
    return Cost(
        time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * bytes_per_unit / 1e6
    )


def print_row(name: str, costs: Sequence[Cost]) -> None:
    wall_s, cpu_s, peak_mb = zip(*costs, strict=True)
    print(f"| {name} | {median(wall_s):.2f} | {median(cpu_s):.2f} | {max(peak_mb):.0f} |", flush=True)


def read_scores(table: Path) -> dict[tuple[str, str, str], float]:
    with table.open(newline="") as file:
        return {
            (row["patient"], row["class_idx"], metric): float(row[metric])
            for row in csv.DictReader(file)
            for metric in ("dice", "hd95", "assd")
        }


def check_agreement(our_table: Path, their_table: Path) -> None:
    ours, theirs = read_scores(our_table), read_scores(their_table)
    for key in sorted(ours.keys() | theirs.keys()):
        if not math.isclose(ours.get(key, math.nan), theirs.get(key, math.nan), rel_tol=0, abs_tol=1e-9):
            raise SystemExit(f"{key}: cohortgate gives {ours.get(key)}, but the script {theirs.get(key)}.")


def time_commands(folders: Folders, rounds: int, scratch: Path) -> None:
    script = [sys.executable, "-m", "benchmarks.segmentation.peers", *folders]
    run(score_command(folders, 1, scratch))  # The first run after an install compiles the kernel.
    theirs, ours = [], []
    for _ in range(rounds):
        theirs.append(run(script, scratch / "script.csv"))
        ours.append(run(score_command(folders, 1, scratch)))
        check_agreement(scratch / "bundle" / "metrics_3d.csv", scratch / "script.csv")
    print_row("nibabel and exacta script", theirs)
    print_row("`score --jobs 1`", ours)
    print_row("`--help`", [run([COHORTGATE, "--help"]) for _ in range(5 * rounds)])


def scoring_seconds(folders: Folders, rounds: int) -> dict[int, float]:
    from cohortgate.execution.executor import Executor
    from cohortgate.formats.case_files import CaseFile
    from cohortgate.tasks.segmentation.case import CaseFiles
    from cohortgate.tasks.segmentation.pair import PairScore, Scorer

    (references, predictions), scorer = folders, Scorer()

    def score(reference: Path) -> PairScore:
        return scorer.score(CaseFiles([CaseFile(reference)], [CaseFile(predictions / reference.name)]))

    files = {file.name: file for file in sorted(references.iterdir())}
    Executor().map(score, files, "Warming up")
    seconds: dict[int, list[float]] = {jobs: [] for jobs in JOBS}
    for jobs in JOBS * rounds:
        start = time.perf_counter()
        Executor(jobs).map(score, files, "Scoring volumes")
        seconds[jobs].append(time.perf_counter() - start)
    return {jobs: median(times) for jobs, times in seconds.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=PARTS, help=f"any of {', '.join(PARTS)}; default: all")
    parser.add_argument("--cases", type=int, default=40)
    parser.add_argument("--copies", type=int, default=25, help="how often `memory` repeats the cohort")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--folder", type=Path, default=CASE_FOLDER, help="where the cohort is kept")
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(PARTS):
        parser.error(f"unknown parts: {', '.join(sorted(unknown))}")
    os.environ["COHORTGATE_CACHE"] = "off"  # Or every round but the first would score nothing.
    cohort = arguments.folder / f"cohort_{arguments.cases}"
    folders = cohort / "reference", cohort / "prediction"

    # A child's peak memory starts from its parent's, so this process does no heavy work itself.
    with ProcessPoolExecutor(1, get_context("spawn")) as worker, tempfile.TemporaryDirectory() as temporary:
        scratch = Path(temporary)
        worker.submit(write_cohort, folders, arguments.cases).result()
        print("| Command | Wall s | CPU s | Peak MB |\n|---|--:|--:|--:|")
        if "command" in arguments.parts:
            time_commands(folders, arguments.rounds, scratch)
        if "memory" in arguments.parts:
            larger = repeated(folders, arguments.copies, scratch)
            name = f"`score --jobs 2`, {arguments.cases * arguments.copies:,} cases"
            print_row(name, [run(score_command(larger, 2, scratch))])
        if "scoring" in arguments.parts:
            command = score_command(folders, 2, scratch)
            print_row("`score --jobs 2`", [run(command) for _ in range(arguments.rounds)])
            one, two = worker.submit(scoring_seconds, folders, 3 * arguments.rounds).result().values()
            print(f"\nScoring alone: {one:.2f} s with one job, {two:.2f} s with two: {one / two:.2f}x.")


if __name__ == "__main__":
    main()
