"""Look for other causes of disagreement than a bad model: other words, swapped statuses and shifted ids."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping

from cohortgate.core.errors import InputError, listing
from cohortgate.core.ordering import natural
from cohortgate.tasks.findings.agreement import Labels

_FEWEST_LABELS = 20
_MOST = 0.8
"""The share of the labels that another reading must explain, while the files' own explains far fewer."""


def refuse_disjoint(reference: Iterable[Labels], prediction: Iterable[Labels], *, source: str) -> None:
    """Refuse sides that share no status. A side with a single status may simply be always wrong."""
    (_, statuses), (_, own_statuses) = _words(reference), _words(prediction)
    if len(statuses) > 1 and len(own_statuses) > 1 and not statuses & own_statuses:
        raise InputError(
            f"The statuses in {source} ({listing(sorted(own_statuses))}) have none in common with the "
            f"reference's ({listing(sorted(statuses))}). Use the same words on both sides."
        )


def doubts(expected: Mapping[str, Labels], actual: Mapping[str, Labels]) -> list[str]:
    """Return a note on each likely mistake in the files. Both sides are by case."""
    return [
        *_lists(expected),
        *_swapped_statuses(expected, actual),
        *_shifted_ids(expected, actual),
        *other_words(expected.values(), actual.values()),
        *_always_matching(expected, actual),
    ]


def _lists(expected: Mapping[str, Labels]) -> Iterator[str]:
    if names := {name for own in expected.values() for name, status in own.items() if "|" in status}:
        yield (
            f"A status with a | is compared as a whole, in {listing(sorted(names))}. If such a column lists "
            "findings, score it alone with findings=[...]."
        )


def _swapped_statuses(expected: Mapping[str, Labels], actual: Mapping[str, Labels]) -> Iterator[str]:
    pairs = Counter(
        (status, own[name])
        for case, own in actual.items()
        for name, status in expected[case].items()
        if name in own
    )
    totals = Counter(status for status, _ in pairs.elements())
    usual = {
        status: other
        for (status, other), count in pairs.items()
        if status != other and count >= max(_MOST * totals[status], _FEWEST_LABELS / 4)
    }
    # A model that always gives one status is only wrong.
    if len(set(usual.values())) > 1:
        found = listing(f"{status!r} is predicted as {usual[status]!r}" for status in sorted(usual))
        yield (
            f"The statuses may be swapped or shifted: nearly every {found}. Use the same codes in the "
            "reference and the prediction."
        )


def _shifted_ids(expected: Mapping[str, Labels], actual: Mapping[str, Labels]) -> Iterator[str]:
    def equal(step: int) -> int:
        return sum(expected[a] == actual[b] for a, b in zip(cases, cases[step:] + cases[:step], strict=True))

    cases = sorted(actual, key=natural)
    if len(cases) < _FEWEST_LABELS:
        return
    for step, which in ((1, "previous"), (-1, "next")):
        if equal(step) >= max(_MOST * len(cases), equal(0) + len(cases) / 4):
            yield (
                f"The ids may pair the wrong cases: {equal(step):,} of {len(cases):,} predictions equal the "
                f"{which} case's reference, and {equal(0):,} their own. Give each case the same id in the "
                "reference and the prediction."
            )


def _always_matching(expected: Mapping[str, Labels], actual: Mapping[str, Labels]) -> Iterator[str]:
    """Yield a note on findings that always match, as a `sex` or `site` copied to both sides would."""
    matches = (own.items() & actual.get(case, {}).items() for case, own in expected.items())
    always = set.intersection(*({name for name, _ in own} for own in matches))
    if always and any(own != actual.get(case, {}) for case, own in expected.items()):
        yield (
            f"These findings match in every case: {listing(sorted(always))}. If they only describe the "
            "cases, leave them out with findings=[...]."
        )


def other_words(reference: Iterable[Labels], prediction: Iterable[Labels]) -> list[str]:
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
