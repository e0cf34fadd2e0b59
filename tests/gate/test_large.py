import numpy as np
import pandas as pd

import cohortgate
from cohortgate.gate import arms


def test_letting_go_of_contrasts_changes_no_figure(monkeypatch):
    rng, cases = np.random.default_rng(0), pd.Index([f"c{number}" for number in range(300)], name="case")
    labels = pd.DataFrame(rng.integers(0, 2, (300, 2)), cases, ["edema", "mass"])
    cohort = pd.DataFrame({"patient": rng.integers(0, 200, 300), "site": rng.choice([*"AB"], 300)}, cases)
    old, new = (
        cohortgate.score(
            "classification", labels, (1 - noise) * labels + noise * rng.random((300, 2)), cohort
        )
        for noise in (0.6, 0.8)
    )
    kept = cohortgate.compare(old, new)
    monkeypatch.setattr(arms, "_HELD_PATIENTS", 0)
    freed = cohortgate.compare(old, new)
    assert kept.verdict == "fail"
    assert freed.judgement == kept.judgement
    first = freed.arms.contrast("auroc/mass")
    freed.arms.contrast("ppv/mass", freed.arms.slices[0])
    assert freed.arms.contrast("auroc/mass") is not first
