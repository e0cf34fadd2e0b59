"""Verdicts under every kind of rule, for a release to pack before its statistics change.

`python -m tests.compatibility.methods FOLDER` writes the archive and its digest.
"""

import sys
import tempfile
from contextlib import chdir
from pathlib import Path

import numpy as np

import cohortgate
from cohortgate.gate.comparable import Named
from cohortgate.pipeline.stages.evidence import archive
from tests.compatibility.studies import CASES, COHORT, N

EVERY_RULE = {
    "require": [
        {"metric": "*", "margin": 0.05, "by": "site"},
        {"metric": "quality", "at_least": 0.5, "by": "site"},
        {"metric": "quality", "broken_by": 0.1, "max_share": 0.2},
    ],
    "watch": {"metric": "*", "by": "all"},
    "never_worse": "found",
    "sentinels": "c03",
}


def keep(folder):
    cohort = COHORT.assign(size=np.where(N < 4, "small", "large"))
    level, wobble = 0.8 + N % 3 / 100, (N % 4 - 1.5) / 100
    collapsed = np.where(N == 0, 0, level - 0.03 + wobble / 10)
    verdicts = {
        "same": (level - N % 2 / 4 + wobble, EVERY_RULE),
        # Method 1 lets the one collapse widen the interval until it shows nothing.
        "changed": (collapsed, {"require": {"metric": "quality", "margin": 0.01}}),
    }
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        for name, (quality, rules) in verdicts.items():
            sides = [
                Named(
                    f"{name}/{role}",
                    cohortgate.score("table", cohort, CASES.assign(quality=own, found=N % n > 0)),
                )
                for role, own, n in (("baseline", level, 7), ("candidate", quality, 5))
            ]
            cohortgate.compare(*sides, rules).save(name)
            for side in sides:
                side.card.save(side.name)
        digest, _ = archive(list(verdicts), folder / "evidence.zip")
    (folder / "evidence.digest").write_text(f"{digest}\n")


if __name__ == "__main__":
    keep(Path(sys.argv[1]).resolve())
