"""Set the model beside one fixed report, which needs no image and often scores as well."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from cohortgate.core.errors import counted, listing
from cohortgate.core.figures import Table
from cohortgate.tasks.report_text.metrics import CLINICAL, WORDING

_METRICS = (*CLINICAL, *WORDING)
_FEWEST_CASES = 10


@dataclass(frozen=True)
class AgainstConstant:
    """The whole cohort's values of the model and of the constant report. An undefined one is left out."""

    model: Mapping[str, float]
    constant: Mapping[str, float]
    origin: str
    """Where the constant report comes from. Its words are a patient's, and are never quoted."""

    def notes(self) -> list[str]:
        def pairs(names: Mapping[str, object]) -> str:
            return ", ".join(
                f"{n} {_written(self.model, n)} against {_written(self.constant, n)}" for n in names
            )

        notes = [
            f"The model against a constant report ({self.origin}): {pairs(CLINICAL)}.",
            f"In wording, the model against that report: {pairs(WORDING)}.",
        ]
        if matched := [n for n in _METRICS if n in self.model and self.constant.get(n, -1) >= self.model[n]]:
            notes.append(
                f"A constant report does as well as the model, or better, on {listing(matched, limit=9)}. "
                "Such a score does not show that the model reads the image."
            )
        return notes

    def tables(self, findings: Sequence[str]) -> tuple[Table, Table]:
        sides = {
            side: {name: round(value, 3) for name, value in values.items()}
            for side, values in (("model", self.model), ("constant", self.constant))
        }
        return (
            Table(
                title="The model beside a constant report",
                caption=f"The constant report is {self.origin}, given for every case.",
                printed=True,
                headings=("Metric", "Model", "Constant report"),
                rows=tuple((name, *(own.get(name) for own in sides.values())) for name in _METRICS),
            ),
            Table(
                title="Each finding beside the constant report",
                headings=(
                    "Finding",
                    *(f"{m}, {side}" for m in ("Recall", "Precision", "F1") for side in sides),
                ),
                rows=tuple(
                    (name, *(own.get(f"{metric}/{name}") for metric in CLINICAL for own in sides.values()))
                    for name in findings
                ),
            ),
        )


def variety_note(references: Collection[str], predictions: Collection[str]) -> str:
    """Count each side's distinct texts, and say if the model repeats itself."""
    true, own, cases = len(set(references)), Counter(predictions), len(references)
    note = f"The model wrote {counted(len(own), 'distinct text')} for {counted(cases, 'case')}"
    note += f", and the references have {true:,}."
    if cases >= _FEWEST_CASES and 2 * len(own) <= true:
        note += f" The model repeats itself: it wrote the same text {max(own.values()):,} times."
    return note


def _written(values: Mapping[str, float], name: str) -> str:
    return f"{values[name]:.3f}" if name in values else "no value"
