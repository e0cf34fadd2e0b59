"""Write examples/chest: simulated labels, readers and models for the manual. No real patient is in them.

Each film has a hidden amount of evidence for each finding. A model or a reader sees it through noise of its
own. The new model is a little sharper than the old one, except at site C, where it is much less sure.
"""

from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit, logit

FOLDER = Path(__file__).with_name("chest")
PATIENTS, READ_PATIENTS, READERS = 1000, 200, 5
PREVALENCES = {"effusion": 0.3, "pneumothorax": 0.2}
SEPARATION = 2.2
NOISE_BY_SITE = {"old": (0.6, 0.6, 0.6), "new": (0.4, 0.4, 1.9), "fixed": (0.4, 0.4, 0.4)}


def main() -> None:
    rng = np.random.default_rng(0)
    patient = np.repeat(np.arange(PATIENTS), rng.choice([1, 2, 3], PATIENTS, p=[0.65, 0.25, 0.1]))
    site = rng.choice(3, PATIENTS, p=[0.45, 0.35, 0.2])[patient]
    cases = pd.Index([f"film-{number:04}" for number in range(len(patient))], name="case")
    shape, prevalences = (len(cases), len(PREVALENCES)), np.array(list(PREVALENCES.values()))

    def write(name: str, values: np.ndarray, rows: np.ndarray | slice = slice(None)) -> None:
        (FOLDER / name).parent.mkdir(parents=True, exist_ok=True)
        table = pd.DataFrame(values, cases, list(PREVALENCES))[rows]
        table.to_csv(FOLDER / name, float_format="%.3f", lineterminator="\n")

    # A patient's films share their findings, and half of the variation in the evidence.
    labels = (rng.random((PATIENTS, len(PREVALENCES))) < prevalences)[patient]
    shared = rng.normal(size=(PATIENTS, len(PREVALENCES)))[patient]
    evidence = SEPARATION * (labels - 0.5) + (shared + rng.normal(size=shape)) / np.sqrt(2)
    write("labels.csv", labels.astype(int))
    for model, noises in NOISE_BY_SITE.items():
        seen = evidence + rng.normal(size=shape) * np.array(noises)[site, None]
        write(f"{model}.csv", expit(logit(prevalences) + seen * SEPARATION / (1 + min(noises) ** 2)))
    for reader in range(1, READERS + 1):
        seen = evidence + rng.normal(0, 0.3) + rng.normal(size=shape) * rng.uniform(0.5, 0.9)
        write(f"readers/{reader}.csv", 1 + np.digitize(seen, [-1.2, -0.4, 0.4, 1.2]), patient < READ_PATIENTS)

    cohort = pd.DataFrame(
        {
            "patient": [f"patient-{number:03}" for number in patient],
            "site": np.array(list("ABC"))[site],
            "sex": rng.choice(["F", "M"], PATIENTS)[patient],
            "split": rng.choice(["tune", "test"], PATIENTS, p=[0.3, 0.7])[patient],
        },
        cases,
    )
    cohort.to_csv(FOLDER / "cohort.csv", lineterminator="\n")


if __name__ == "__main__":
    main()
