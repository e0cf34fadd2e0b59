"""Time whole `score` and `compare` commands on large CSV files, each in a process of its own."""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import special


def write_scene(folder: Path, cases: int, findings: int) -> None:
    """Each case is its own patient, which is the most work. Prevalence runs from 2% to 50%."""
    rng, shape = np.random.default_rng(0), (cases, findings)
    index = pd.Index([f"case-{number:06}" for number in range(cases)], name="case")
    labels, shared = rng.random(shape) < np.geomspace(0.02, 0.5, findings), rng.normal(size=shape)
    tables = {"reference": labels.astype(int)}
    for name in ("baseline", "candidate"):
        tables[name] = special.expit(2 * labels - 1.5 + shared + 0.5 * rng.normal(size=shape))
    for name, values in tables.items():
        table = pd.DataFrame(values, index, [f"finding {number}" for number in range(findings)])
        table.to_csv(folder / f"{name}.csv")
    axes = {"sex": rng.choice(["F", "M"], cases), "site": rng.choice(list("ABCDE"), cases)}
    pd.DataFrame(axes, index).to_csv(folder / "cohort.csv")
    pd.DataFrame(axes | {"vendor": rng.choice(list("XYZ"), cases)}, index).to_csv(folder / "cases.csv")
    scores = {"dice": rng.beta(8, 1, cases), "hd95": rng.lognormal(1, 1, cases), "found": labels[:, -1] * 1}
    pd.DataFrame(scores, index).to_csv(folder / "scores.csv")


def measure(title: str, command: str, folder: Path) -> None:
    start = time.perf_counter()
    process = subprocess.Popen(
        [sys.executable, "-m", "cohortgate", *command.split()], cwd=folder, stdout=subprocess.DEVNULL
    )
    _, status, usage = os.wait4(process.pid, 0)
    if os.waitstatus_to_exitcode(status) not in (0, 1):
        raise SystemExit(f"cohortgate {command} failed.")
    wall, processor = time.perf_counter() - start, usage.ru_utime + usage.ru_stime
    print(f"| {title} | {wall:.1f} | {processor:.1f} | {usage.ru_maxrss * 1024 / 1e9:.2f} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", type=int, default=100_000)
    parser.add_argument("--findings", type=int, default=14)
    arguments = parser.parse_args()
    score = "score classification reference.csv {0}.csv --out {0}".format
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        write_scene(folder, arguments.cases, arguments.findings)
        print("| Command | Wall s | CPU s | Peak GB |\n|---|--:|--:|--:|")
        measure("`score`", score("baseline"), folder)
        for name in ("baseline", "candidate"):
            measure(f"`score` the {name}, with 7 subgroups", f"{score(name)} --cohort cohort.csv", folder)
        measure("`compare` those two", "compare baseline candidate --out comparison", folder)
        measure("`score table`, 3 metrics on 3 axes", "score table cases.csv scores.csv --out table", folder)


if __name__ == "__main__":
    main()
