"""Case ids: how they are spelled, and why two lists of them fail to match."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable, Sequence

from cohortgate.core.errors import InputError, as_typed, listing
from cohortgate.core.options import Options

_INTEGER = re.compile(r"[+-]?\d{1,4000}", re.ASCII)
_PADDING = re.compile(r"(?<!\d)0+(?=\d)")
_LIKE_PATIENT = re.compile(r"(patient|subject|participant)s?[ _.-]?(id|no|number|uid)?|pid|mrn")
_SURELY_PATIENT = re.compile(r"patient|(patient|subject|participant)[ _.-]?(id|no|number|uid)|mrn|pid")
_LIKE_ID = re.compile(r"(.*[ _.-])?u?id|(study|series|image|exam|accession)[ _.-]?(u?id|no|number)?")
_LIKE_CASE = re.compile(r"(case|image|file|scan|study|query)[ _.-]?(name|index|path)?|name|path|index")
# pandas adds `.0` to a column with a blank in it, and R writes 100000 as 1e+05.
_WHOLE_FLOAT = re.compile(r"[+-]?\d{1,15}\.0+|[1-9](\.\d{1,9})?e\+(0[5-9]|1[0-4])", re.ASCII)


def spell_ids(ids: Iterable[str], options: Options, *, source: str) -> list[str]:
    """Return ids as they are compared: as strings, or without zero padding under `ids=integer`."""
    # macOS decomposes the accents in file names, and tables do not.
    texts = [unicodedata.normalize("NFC", text) for text in ids]
    if options.ids == "string":
        return texts
    texts = list(map(_as_integer, texts))
    if wrong := sorted({text for text in texts if not _INTEGER.fullmatch(text)}):
        raise InputError(
            f"{source}: these ids are not integers: {listing(wrong)}. Correct them, or leave out ids=integer "
            "to match ids as text."
        )
    return [str(int(text)) for text in texts]


def spelled_if_possible(name: str, options: Options) -> str:
    """Return a name as ids are compared, or as it is if it can be no id."""
    try:
        return spell_ids([name], options, source="")[0]
    except InputError:
        return name


def unique_ids(ids: Iterable[str], options: Options, *, source: str) -> list[str]:
    """Return ids as they are compared, and refuse any that the source gives twice."""
    cases = spell_ids(ids, options, source=source)
    if len(set(cases)) < len(cases):
        repeated = sorted(case for case, times in Counter(cases).items() if times > 1)
        raise InputError(
            f"{source}: these cases appear more than once: {listing(repeated)}. Keep one of each. If they "
            "are several images of one patient, give each its own id, and put the patient's in a `patient` "
            "column."
        )
    return cases


def spell_patients(ids: Iterable[str], options: Options) -> list[str]:
    """Return patients' ids, of which `ids=integer` unpads those that are integers."""
    unpad = options.ids == "integer"
    return [str(int(text)) if unpad and _INTEGER.fullmatch(text) else text for text in ids]


def is_like_patient(column: str) -> bool:
    return bool(_LIKE_PATIENT.fullmatch(column))


def is_surely_patient(column: str) -> bool:
    """Return whether a heading can only mean the patient. A bare `subject` may be a field of study."""
    return bool(_SURELY_PATIENT.fullmatch(column))


def is_like_id(column: str) -> bool:
    return bool(_LIKE_ID.fullmatch(column))


def is_like_case(column: str) -> bool:
    return bool(_LIKE_CASE.fullmatch(column)) or is_like_id(column)


def likely_case_column(columns: Sequence[str]) -> str:
    """Return the column whose name most suggests that it holds the cases, or else the first."""
    named = (c for c in columns if is_like_case(c) and not is_like_patient(c))
    return next(named, columns[0])


def unnamed_patient_notes(columns: Collection[str]) -> list[str]:
    """Return a warning for each column that seems to name the patients, but is not called `patient`."""
    return [
        f"Each case counts as its own patient. If {column!r} names the patients, rename it `patient` or pass "
        f"columns={as_typed({'patient': column})}: otherwise the intervals are too narrow."
        for column in columns
        if "patient" not in columns and is_like_patient(column)
    ]


def look_alikes(ids: Iterable[str]) -> list[list[str]]:
    """Return the groups of ids that differ only in zero padding or letter case."""
    groups: dict[str, list[str]] = {}
    for text in sorted(set(ids)):
        groups.setdefault(_normalised(text), []).append(text)
    return [group for group in groups.values() if len(group) > 1]


def near_misses(wanted: Iterable[str], found: Iterable[str]) -> str:
    """Return a hint, with a leading space, when ids differ only in zero padding or letter case."""
    by_normalised = {_normalised(case): case for case in sorted(found)}
    for case in sorted(wanted):
        twin = by_normalised.get(_normalised(case))
        if twin is not None and twin != case:
            cause = "letter case" if twin.casefold() == case.casefold() else "zero padding"
            cause = "notation" if _WHOLE_FLOAT.fullmatch(case) or _WHOLE_FLOAT.fullmatch(twin) else cause
            numeric = _INTEGER.fullmatch(_as_integer(case)) and _INTEGER.fullmatch(_as_integer(twin))
            remedy = "pass ids=integer" if numeric else "spell them alike"
            return f" {case!r} and {twin!r} differ only in {cause}: if they are one case, {remedy}."
    return ""


def _normalised(case: str) -> str:
    return _PADDING.sub("", _as_integer(case).casefold())


def _as_integer(text: str) -> str:
    """Return a whole number that was written as a float in plain digits, and any other text as it is."""
    return str(int(float(text))) if _WHOLE_FLOAT.fullmatch(text) and float(text).is_integer() else text
