"""Time `dvc repro` and `make demo` with nothing to do, against the time that importing pandas takes.

It writes the demo into FOLDER and runs it there, which is timed too. A demo that is there is used again.
"""

import argparse
import os
import subprocess
import sys
import sysconfig
import time
from pathlib import Path

PYTHON = [sys.executable, "-P"]


def timed(command: list[str], folder: Path) -> tuple[float, float]:
    """Return a command's wall time and CPU time."""
    env = os.environ | {"PATH": os.pathsep.join([sysconfig.get_path("scripts"), *os.get_exec_path()])}
    started, before = time.perf_counter(), os.times()
    subprocess.run([*PYTHON, *command], cwd=folder, env=env, check=True, stdout=subprocess.DEVNULL)
    wall, after = time.perf_counter() - started, os.times()
    return wall, after.children_user + after.children_system - before.children_user - before.children_system


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    folder.mkdir(parents=True, exist_ok=True)
    is_new = not (folder / "dvc.yaml").exists()
    rows = {"The first demo": ["-m", "cohortgate", "init", ".", "--demo"]} if is_new else {}
    rows["`dvc repro` with nothing to do"] = ["-m", "dvc", "repro"]
    rows["The demo with nothing to do"] = ["-m", "cohortgate", "demo"]
    unit = min(timed(["-c", "import pandas"], folder)[1] for _ in range(3))
    print("| Work | Wall s | CPU s | Imports of pandas |\n|---|--:|--:|--:|")
    for work, command in rows.items():
        wall, cpu = timed(command, folder)
        print(f"| {work} | {wall:.1f} | {cpu:.1f} | {cpu / unit:.0f} |", flush=True)


if __name__ == "__main__":
    main()
