"""What each metric of the report_text task means, for the manual."""

from cohortgate.core.metric import Metric
from cohortgate.tasks.report_text.metrics import declarations
from cohortgate.tasks.report_text.wording import ORDERS

MEANINGS = {
    "finding_recall": (
        "The share of the references' findings that the model's reports assert, over all findings or for "
        "one. A model that asserts nothing has 0."
    ),
    "finding_precision": (
        "The share of the model's findings that the references assert. A model that asserts nothing has no "
        "value, which leaves a margin or a goal inconclusive. It does pass `broken_by`, since no case has "
        "gained a false finding."
    ),
    "finding_f1": "The harmonic mean of that recall and precision. A model that asserts nothing has 0.",
    "bleu_1": (
        "Corpus BLEU without smoothing: `precision_1gram`, with a penalty if `length_ratio` is under 1. "
        "A subgroup's BLEU is that of its own texts. A single case has none, so sort cases by `rouge_l`."
    ),
    **{f"bleu_{n}": f"The same, from the precisions of phrases of up to {n} words." for n in ORDERS if n > 1},
    "rouge_l": (
        "The cases' mean ROUGE-L, which measures the longest sequence of words that both reports have in "
        "the same order."
    ),
    "cider_d": (
        "The cases' mean CIDEr-D, which weighs each shared phrase by how rare it is among the whole cohort's "
        "references. A subgroup keeps those weights."
    ),
    "length_ratio": "The number of the model's words over the number of the references' words.",
    "precision_1gram": "The share of the model's words that the case's reference has too.",
    **{f"precision_{n}gram": f"The same for phrases of {n} words." for n in ORDERS if n > 1},
}


def declared() -> dict[str, Metric]:
    return declarations(["<finding>"])
