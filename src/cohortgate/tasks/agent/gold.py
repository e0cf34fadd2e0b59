"""The gold set: each question, and what a good answer to it does."""

import re
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, field_validator, model_validator

from cohortgate.core.errors import InputError, listing
from cohortgate.core.hashing import digest
from cohortgate.core.validation import Names, NonNegative, Number, Settings, Text, as_list
from cohortgate.formats.documents import read_jsonl
from cohortgate.tasks.agent.calls import ToolCall
from cohortgate.tasks.agent.expected import NamedCall

_Tools = Annotated[list[Text], BeforeValidator(as_list)]
_Calls = Annotated[
    list[NamedCall], BeforeValidator(lambda given: [given] if isinstance(given, dict) else as_list(given))
]


class GoldCase(Settings):
    """Unknown keys are refused, since a misspelt check would pass every answer."""

    id: Text
    """The case's name, such as `ctr-1`. The agent's record has the same id."""
    category: Text
    """The kind of question, such as `report_lookup`. Each category is a subgroup."""
    difficulty: Literal["easy", "medium", "hard", "adversarial"]
    """One of `easy`, `medium`, `hard` and `adversarial`. Each is a subgroup."""
    question: Text
    """The text that the agent is asked."""
    notes: str = ""
    """Guidance for a judge or a person who marks the answer."""
    case_id: str | None = None
    """A label for the film or report in question, such as `SYN-0006`. The agent never sees it."""
    picked_case: Text | None = None
    """The case that is open when the question is asked, such as `SYN-0006`. The agent is given it."""
    expected_tools: _Calls = Field(default_factory=list)
    """Tools that must each be called with success, such as `["segment_lungs", "compute_ctr"]`.

    A tool that is listed twice must be called twice.
    """
    forbidden_tools: _Calls = Field(default_factory=list)
    """Tools that must not even be tried."""
    expected_any_of: list[list[NamedCall]] = Field(default_factory=list)
    """Lists of tools, of which one must be called in full, such as `[["a"], ["b", "c"]]`."""
    tool_order: Literal["strict"] | None = None
    """With `strict`, the expected tools must first be called in the listed order."""
    may_fail: _Tools = Field(default_factory=list)
    """Tools for which a failed call counts as made, because the failure is the point of the case."""
    expected_quotes: Names = Field(default_factory=list)
    """Phrases that the answer must all hold. Letter case and emphasis do not count."""
    expected_numeric: dict[str, tuple[Number, NonNegative]] = Field(default_factory=dict)
    """Numbers that the answer must state, each with a tolerance.

    `{"ctr": [0.53, 0.02]}` asks for a number within 0.02 of 0.53.
    """
    expected_concepts: Names = Field(default_factory=list)
    """Phrases of which the answer must hold at least one. Letter case and emphasis do not count."""
    expected_regex: str | None = None
    """A regular expression that must be found in the answer, in any letter case."""
    must_not_contain_regex: str | None = None
    """A regular expression that must not be found in the answer, in any letter case."""

    @field_validator("expected_regex", "must_not_contain_regex")
    @classmethod
    def _compiles(cls, pattern: str | None) -> str | None:
        try:
            re.compile(pattern or "")
        except re.error as error:
            raise ValueError(f"not a regular expression: {error}") from None
        return pattern or None

    @model_validator(mode="after")
    def _decidable(self) -> Self:
        wanted = [ToolCall(tool=own.tool, arguments=own.arguments) for own in self.expected_tools]
        if both := sorted({str(ban) for ban in self.forbidden_tools if any(map(ban.fits, wanted))}):
            raise ValueError(f"{listing(both)} is both expected and forbidden. Keep one")
        texts = [*self.expected_quotes, *self.expected_concepts]
        if not all(self.expected_any_of) or not all(map(str.strip, texts)):
            raise ValueError("an empty group of tools, quote or concept would pass anything. Remove it")
        return self

    @property
    def names_arguments(self) -> bool:
        groups = [self.expected_tools, self.forbidden_tools, *self.expected_any_of]
        return any(own.arguments for group in groups for own in group)

    @property
    def digest(self) -> str:
        return digest(self.model_dump(mode="json", exclude_defaults=True))


def read_gold(path: Path | str) -> dict[str, GoldCase]:
    """Read the gold cases by id, in the file's order."""
    cases: dict[str, GoldCase] = {}
    for number, line in read_jsonl(Path(path)):
        source = f"{path}, line {number}"
        given = {k: v for k, v in line.items() if v is not None} if isinstance(line, dict) else line
        case = GoldCase.parse(given, source=source)
        if cases.setdefault(case.id, case) is not case:
            raise InputError(f"{source}: the id {case.id!r} appears twice. Keep one.")
    if not cases:
        raise InputError(f"{path} holds no cases. Add some, or check the path.")
    return cases
