"""The words that each side uses. Two sides with different words disagree, which looks like a bad model."""

from collections.abc import Iterable

from cohortgate.core.errors import InputError, listing
from cohortgate.tasks.findings.agreement import Labels


def refuse_disjoint(reference: Iterable[Labels], prediction: Iterable[Labels], *, source: str) -> None:
    """Refuse sides that share no status. A side with a single status may simply be always wrong."""
    (_, statuses), (_, own_statuses) = _words(reference), _words(prediction)
    if len(statuses) > 1 and len(own_statuses) > 1 and not statuses & own_statuses:
        raise InputError(
            f"The statuses in {source} ({listing(sorted(own_statuses))}) have none in common with the "
            f"reference's ({listing(sorted(statuses))}). Use the same words on both sides."
        )


def notes(reference: Iterable[Labels], prediction: Iterable[Labels]) -> list[str]:
    (names, statuses), (own_names, own_statuses) = _words(reference), _words(prediction)
    remarks = {
        "Only the prediction has these findings, which count as false positives": own_names - names,
        "Only the prediction has these statuses, which match nothing": own_statuses - statuses,
        "These findings were never predicted": names - own_names,
        "These statuses were never predicted": statuses - own_statuses,
    }
    return [f"{text}: {listing(map(repr, sorted(words)))}." for text, words in remarks.items() if words]


def _words(side: Iterable[Labels]) -> tuple[set[str], set[str]]:
    labels = {label for own in side for label in own.items()}
    return {name for name, _ in labels}, {status for _, status in labels}
