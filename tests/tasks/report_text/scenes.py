import numpy as np
import pandas as pd

import cohortgate

NORMAL = "The lungs are clear. No pleural effusion or pneumothorax."
EFFUSION = "There is a small left pleural effusion."
SENTENCES = [
    NORMAL,
    EFFUSION,
    "Mild cardiomegaly is stable.",
    "There is atelectasis at the right base.",
    "The mediastinum is unremarkable, and the trachea is central.",
    "An old fracture of the 7th rib is seen.",
    "There is mild pulmonary edema.",
    "Degenerative changes are present in the spine.",
    "The aorta is tortuous and calcified.",
]


def table(texts, **columns):
    return pd.DataFrame({"case": [f"c{n:03}" for n in range(len(texts))], "text": list(texts), **columns})


def score(reference, prediction, cohort=None, **options):
    sides = (table(own) if isinstance(own, list) else own for own in (reference, prediction))
    return cohortgate.score("report_text", *sides, cohort, **options)


def reports(cases=60, seed=0):
    """References of three sentences, and a fair model's predictions, which keep two of them."""
    random = np.random.default_rng(seed)
    drawn = [random.choice(SENTENCES, 4, replace=False) for _ in range(cases)]
    return [" ".join(own[:3]) for own in drawn], [" ".join(own[1 : 3 + n % 2]) for n, own in enumerate(drawn)]


def values(result, *names):
    return [result.metrics[name].value for name in names]


def notes(result):
    return " ".join(result.summary.notes)
