"""A task's pattern, run on whole words and under a time limit."""

import time
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache, partial
from typing import TypeVar

import regex

from cohortgate.clinical_text import Span
from cohortgate.clinical_text.choices import LETTERS
from cohortgate.core.errors import InputError
from cohortgate.tasks.vlm.specs import PatternCheck, as_written

TIME_LIMIT_S = 2.0
LONGEST_GAP, LONGEST_CHAINED_GAP = 1000, 200
"""What `.*` and `.+` may span. Unbounded, they take quadratic time, and in `a.*b.*c` their costs multiply."""

_CHAINED_GAPS = regex.compile(r"\.[*+](?:[^|()]|\([^()]*\))*?\.[*+]")
_WITHIN_A_NUMBER = r"(?<=\d)(?=\d)"
_COMBINING_FORM = r"\p{L}{2}o|peri|para|intra|extra|supra|infra|inter|sub|hyper|poly|hemi|epi|pan"
# "Hemopneumothorax" has a pneumothorax in it, but "abnormal" and "non-displaced" are opposites.
_START = (
    rf"(?!{_WITHIN_A_NUMBER})(?<!\bnon[- ]|pseudo)"
    rf"(?:(?<!\p{{L}})|(?!\p{{L}})|(?<={_COMBINING_FORM})(?=\p{{L}}{{5}}))"
)
# Five letters are taken for a stem. Fewer are a word, which may be inflected or take a last vowel.
_END = (
    rf"(?!{_WITHIN_A_NUMBER})(?:(?!\p{{L}})|(?<!\p{{L}})|(?<=\p{{L}}{{5}})(?!wards?\b)|(?=s\b)"
    r"|(?<=\p{L}{4})(?=[aeo]s?\b)|(?<=\p{L}{3})(?=(?:e?[sd]|ing|y|ly|al|ic|t?en(?:ed|ing))\b))"
)
_PIECE = regex.compile(
    r"\\.|\[\^?\]?(?:\\.|[^\]\\])*\]|(?P<negation>(?<![a-z])not?(?=\.[*+{]))"
    r"|\.(?P<count>[*+]|\{\d*,\d*\})(?P<manner>[?+]?)",
    regex.IGNORECASE | regex.DOTALL,
)
_OPTION_FORMS = {
    form.format(letter): letter
    for letter in f"{LETTERS}Z"
    for form in ("{}", "{}.", "{})", "({})", "{}:", "option {}", "answer: {}", "answer is {}")
}
_OPTION_LETTERS: dict[tuple[str, str], frozenset[str]] = {}
"""What `option_letters` found for each pattern and type of check. Many tasks share a pattern."""
T = TypeVar("T")


class PatternTimeoutError(InputError):
    """A task's regular expression passed its time limit."""


def _on_words(piece: regex.Match[str], *, gap: int) -> str:
    if piece["negation"]:
        return rf"{piece[0]}\b"
    if not piece["count"]:
        return piece[0]
    count = {"*": f"{{0,{gap}}}", "+": f"{{1,{gap}}}"}.get(piece["count"], piece["count"])
    return f".{count}{piece['manner']}{_START}"


@lru_cache(maxsize=2048)
def _compiled(pattern: str, *, is_regex: bool) -> regex.Pattern[str]:
    if not is_regex:
        pattern = r"\s+".join(map(regex.escape, pattern.split())) or regex.escape(pattern)
    written = as_written(pattern)
    gap = LONGEST_CHAINED_GAP if _CHAINED_GAPS.search(pattern) else LONGEST_GAP
    body = _PIECE.sub(partial(_on_words, gap=gap), pattern) + ("\n" if written.flags & regex.VERBOSE else "")
    return regex.compile(f"{_START}(?:{body}){_END}", written.flags)


def option_letters(task_id: str, check: PatternCheck) -> frozenset[str]:
    """Return the options that a check asks for by letter. One that any letter would meet asks for none."""
    if (key := (check.pattern, check.check_type)) not in _OPTION_LETTERS:
        covered = {_OPTION_FORMS[form] for form in PatternSearch(task_id, check).covered(_OPTION_FORMS)}
        _OPTION_LETTERS[key] = frozenset(() if "Z" in covered else covered)
    return _OPTION_LETTERS[key]


class PatternSearch:
    """The searches for one check in one answer, which share a limit on processor time."""

    def __init__(self, task_id: str, check: PatternCheck) -> None:
        self._task_id, self._check, self._spent_s = task_id, check, 0.0
        self._pattern = _compiled(check.pattern, is_regex=check.check_type == "regex")

    def spans(self, text: str, within: Span | None = None) -> Iterator[Span]:
        """Yield the match at each position that has one."""
        start, end = within or (0, len(text))
        search = partial(self._pattern.search, text, endpos=end, timeout=TIME_LIMIT_S)
        while start <= end and (match := self._timed(partial(search, start))):
            yield Span(*match.span())
            start = match.start() + 1

    def finds(self, text: str, within: Span | None = None) -> bool:
        return next(self.spans(text, within), None) is not None

    def covered(self, words: Iterable[str]) -> list[str]:
        """Return those of some short texts that the pattern matches in full."""
        return self._timed(
            lambda: [own for own in words if self._pattern.fullmatch(own, timeout=TIME_LIMIT_S)]
        )

    def _timed(self, work: Callable[[], T]) -> T:
        began = time.thread_time()
        try:
            if self._spent_s >= TIME_LIMIT_S:
                raise TimeoutError
            return work()
        except TimeoutError:
            raise PatternTimeoutError(
                f"task {self._task_id}: the pattern of the check {self._check.name!r} ran for more than "
                f"{TIME_LIMIT_S:g} s on one answer. Simplify it: avoid nested repeats such as (a+)+."
            ) from None
        finally:
            self._spent_s += time.thread_time() - began
