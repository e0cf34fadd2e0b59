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
FOR_TABLES = "pandas, pyarrow.parquet, scipy.special, scipy.sparse, pydantic.main, typer, jinja2, rich.table"
FOR_LABEL_MAPS = f"{FOR_TABLES}, numba, nibabel"
NOWHERE = "UserProvidedCacheLocator"
"""Limits numba to NUMBA_CACHE_DIR, which is not set. That stands in for read-only folders, even for root."""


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
        table, cases = scratch / "scores.csv", scratch / "cases.csv"
        table.write_text("case,dice\na,0.5\nb,0.7\nc,0.8\n")
        cases.write_text("case\na\nb\nc\n")
        score = [COHORTGATE, "score", "--out"]
        pair = [*score, scratch / "pair", "segmentation", *files_of("thorax", CASE_FOLDER)]
        commands: dict[str, Command] = {
            "`import pandas`": [sys.executable, "-c", "import pandas"],
            "Importing the libraries that a table needs": [sys.executable, "-c", f"import {FOR_TABLES}"],
            "`score table`, three rows": [*score, scratch / "table", "table", cases, table],
            "Importing those and numba and nibabel": [sys.executable, "-c", f"import {FOR_LABEL_MAPS}"],
            "`score segmentation`, one pair": pair,
            "The same, where numba can write nowhere": [
                "env",
                f"NUMBA_CACHE_LOCATOR_CLASSES={NOWHERE}",
                *pair,
            ],
        }
        install_afresh(scratch / "plain")
        once = {"The same, first after `pip install`": [run(pair)]}
        install_afresh(scratch / "compiled")
        compiling = run([COHORTGATE, "compile"])
        once |= {
            "The same, first after `cohortgate compile`": [run(pair)],
            "`cohortgate compile`": [compiling],
        }
        rounds = [{name: run(command) for name, command in commands.items()} for _ in range(ROUNDS)]
        print_ratios({name: [costs[name] for costs in rounds] for name in commands} | once)


if __name__ == "__main__":
    main()
