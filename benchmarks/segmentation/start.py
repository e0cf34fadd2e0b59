"""Time small commands against importing pandas, and the first run after an install against later ones.

The first run uses a copy of the package that holds no compiled code, with an empty home and temporary folder.
"""

import compileall
import os
import shutil
import sys
import tempfile
from importlib.resources import files
from pathlib import Path
from statistics import median

from benchmarks.segmentation import CASE_FOLDER
from benchmarks.segmentation.cases import files_of
from benchmarks.segmentation.command import COHORTGATE, Command, Cost, run

ROUNDS = 5


def print_ratios(rows: dict[str, list[Cost]]) -> None:
    """Print each row's medians, and its ratios to the first row's."""
    medians = {
        name: (median(own.wall_s for own in costs), median(own.cpu_s for own in costs))
        for name, costs in rows.items()
    }
    first_wall_s, first_cpu_s = next(iter(medians.values()))
    print("\n| Command | Wall s | CPU s | Wall ratio | CPU ratio |\n|---|--:|--:|--:|--:|")
    for name, (wall_s, cpu_s) in medians.items():
        ratios = f"{wall_s / first_wall_s:.1f} | {cpu_s / first_cpu_s:.1f}"
        print(f"| {name} | {wall_s:.2f} | {cpu_s:.2f} | {ratios} |")


def install_afresh(folder: Path) -> None:
    """Make later commands use a copy of the package, as pip leaves it."""
    shutil.copytree(
        str(files("cohortgate")), folder / "cohortgate", ignore=shutil.ignore_patterns("__pycache__")
    )
    compileall.compile_dir(folder, quiet=1)
    os.environ.update(
        dict.fromkeys(["PYTHONPATH", "XDG_CACHE_HOME", "TMPDIR"], str(folder)), NUMBA_CACHE_DIR=""
    )


def main() -> None:
    os.environ["COHORTGATE_CACHE"] = "off"
    with tempfile.TemporaryDirectory() as temporary:
        scratch = Path(temporary)
        table = scratch / "scores.csv"
        table.write_text("case,dice\na,0.5\nb,0.7\nc,0.8\n")
        cases = scratch / "cases.csv"
        cases.write_text("case\na\nb\nc\n")
        pair = [
            COHORTGATE,
            "score",
            "segmentation",
            *files_of("thorax", CASE_FOLDER),
            "--out",
            scratch / "pair",
        ]
        commands: dict[str, Command] = {
            "`import pandas`": [sys.executable, "-c", "import pandas"],
            "`score table`, three rows": [
                COHORTGATE,
                "score",
                "table",
                cases,
                table,
                "--out",
                scratch / "table",
            ],
            "`score segmentation`, one pair": pair,
        }
        install_afresh(scratch / "plain")
        first = run(pair)
        rounds = [{name: run(command) for name, command in commands.items()} for _ in range(ROUNDS)]
        rows = {name: [costs[name] for costs in rounds] for name in commands}
        rows["The same, first after an install"] = [first]
        print_ratios(rows)


if __name__ == "__main__":
    main()
