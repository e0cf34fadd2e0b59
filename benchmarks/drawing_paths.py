"""Measure what a small `score` would pay if matplotlib drew its page."""

import resource
import statistics
import subprocess
import sys
import tempfile
import time

import numpy as np
import pandas as pd

SCORE = (
    "import cohortgate;"
    "result = cohortgate.score('measurement', 'reference.csv', 'prediction.csv'); result.save('result');"
)
DRAW = (
    "from cohortgate.report import contents, html, paper;"
    "records = contents.Contents.of(html.result_report(result, result.figures).content);"
    "[paper.file_bytes(own.figure, 'svg') for own in paper.drawings(records, 183)]"
)
PROGRAMS = {"score": SCORE, "and import": SCORE + "import cohortgate.report.paper", "and draw": SCORE + DRAW}


def seconds(program: str, folder: str) -> tuple[float, float]:
    """Return the wall time and the CPU time of a program in a new process."""
    start, used = time.perf_counter(), sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    subprocess.run([sys.executable, "-c", program], cwd=folder, check=True)
    return time.perf_counter() - start, sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - used


def main() -> None:
    random = np.random.default_rng(0)
    cases = pd.DataFrame({"case": range(200), "age": random.uniform(20, 200, 200)})
    with tempfile.TemporaryDirectory() as folder:
        cases.to_csv(f"{folder}/reference.csv", index=False)
        cases.assign(age=cases["age"] + random.normal(0, 7, 200)).to_csv(
            f"{folder}/prediction.csv", index=False
        )
        for name, program in PROGRAMS.items():
            wall, cpu = map(
                statistics.median, zip(*(seconds(program, folder) for _ in range(5)), strict=True)
            )
            print(f"{name}: {wall:.2f} s, {cpu:.2f} s of CPU")


if __name__ == "__main__":
    main()
