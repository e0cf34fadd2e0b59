"""Time the whole command on Touchstone's 17 models, 9 organs and 1,228 scans.

FOLDER holds `metaTotalSeg.csv` and `models/<name>/dsc.csv`.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from cohortgate.ranking.run import METHODS


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    command = [sys.executable, "-m", "cohortgate", "rank", folder / "models"]
    command += ["--cohort", folder / "metaTotalSeg.csv", "columns={case:[name,image_id]}", "blanks=undefined"]
    print("| Method | Wall s | CPU s |\n|---|--:|--:|")
    for method in METHODS:
        with tempfile.TemporaryDirectory() as out:
            started, before = time.perf_counter(), os.times()
            subprocess.run([*command, "--method", method, "--out", out], check=True, capture_output=True)
            wall, after = time.perf_counter() - started, os.times()
        cpu = after.children_user + after.children_system - before.children_user - before.children_system
        print(f"| `{method}` | {wall:.1f} | {cpu:.1f} |", flush=True)


if __name__ == "__main__":
    main()
