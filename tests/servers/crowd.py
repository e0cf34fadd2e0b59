"""`python crowd.py FOLDER ...` runs `cohortgate run` in each project, and all reach the store together."""

import multiprocessing
import os
import sys

import cohortgate.pipeline.runs.launch  # noqa: F401  The processes share the imports, which take seconds.
from cohortgate.cli import main
from cohortgate.pipeline.tracking import delivery


def run(folder, number, barrier):
    open_store = delivery.open_store

    def together(**options):
        barrier.wait(600)
        return open_store(**options)

    delivery.open_store = together
    os.chdir(folder)
    sys.argv = ["cohortgate", "run", "ours", "baseline=none", f"eval.tolerance_mm={number}"]
    main()


if __name__ == "__main__":
    context, folders = multiprocessing.get_context("fork"), sys.argv[1:]
    barrier = context.Barrier(len(folders))
    crowd = [context.Process(target=run, args=(own, number, barrier)) for number, own in enumerate(folders)]
    for process in crowd:
        process.start()
    for process in crowd:
        process.join()
    sys.exit(any(process.exitcode for process in crowd))
