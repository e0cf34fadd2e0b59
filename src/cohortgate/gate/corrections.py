"""Say when two results may differ only because one was scored before a reading was corrected."""

from collections.abc import Mapping

from cohortgate.core.errors import listing
from cohortgate.core.scorecard import Scorecard


def corrected_since(results: Mapping[str, Scorecard]) -> str:
    """Return why the older of these results should be scored again, or nothing if there is no reason to."""
    older = [name for name, card in results.items() if card.summary.corrections is None]
    corrections = sorted({own for card in results.values() for own in card.summary.corrections or []})
    if not (older and corrections):
        return ""
    newer = [name for name, card in results.items() if card.summary.corrections]
    return (
        f"{listing(older)} came from an earlier release, which would have misread the files of "
        f"{listing(newer)}. {' '.join(corrections)} Score the predictions of {listing(older)} again with "
        "this release, so that both sides are read alike."
    )
