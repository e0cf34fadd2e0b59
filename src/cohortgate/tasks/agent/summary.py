"""RadReport-Agent's published summary, which names each case's tools and holds no answer or trace."""

from pathlib import Path

from cohortgate.core.validation import Lenient, Text
from cohortgate.formats.documents import read_json


class SummaryCase(Lenient):
    id: Text
    excluded: bool = False
    tools_called: list[Text]


class _Summary(Lenient):
    per_case: list[SummaryCase]


def read_summary(path: Path) -> dict[str, SummaryCase] | None:
    """Read a published summary's cases, or return None for any other kind of file."""
    document = read_json(path, allow_nan=True) if path.suffix.lower() == ".json" else None
    if not isinstance(document, dict) or "per_case" not in document or "records" in document:
        return None
    return {case.id: case for case in _Summary.parse(document, source=str(path)).per_case}
