"""One answer, read once, and what a pattern finds in it."""

import re
from collections.abc import Iterator
from functools import cached_property

from cohortgate.clinical_text import Reading, Span, Stance, chosen_options, masked, plain
from cohortgate.clinical_text.choices import is_a_name, listed_options
from cohortgate.tasks.vlm.patterns.quotation import quoted_spans
from cohortgate.tasks.vlm.patterns.search import PatternSearch, option_letters
from cohortgate.tasks.vlm.specs import PatternCheck, TaskSpec

_AFTER_THE_FINDINGS = re.compile(
    r"^#{1,3}[ \t]*(?:\d[.)]\s+)?(?:Differential|Severity Assessment|Recommend|Treatment|Management"
    r"|Clinical Correlation|Next Steps|Additional Imaging|Additional considerations|Supportive|Surgical"
    r"|Immediate|Urgent|Follow)",
    re.IGNORECASE | re.MULTILINE,
)
_VERDICT = re.compile(
    r"\b(?P<yes>yes)\b|(?<!\w-)\b(?:no(?= ?(?:[.,;:!/)\"'\n]|- |$)| (?:or|and|yes|it|there|this|the)\b))",
    re.IGNORECASE,
)
_OPENS_WITH_NO = re.compile(
    r"\W*(?:answer: |there (?:is|are) |i see |(?:\w+ ){1,3}shows )?no\b(?! (?:idea|way|answer"
    r"|comment|opinion))",
    re.IGNORECASE,
)


class Answer:
    def __init__(self, spec: TaskSpec, response: str) -> None:
        self.spec, self._response, text = spec, response, plain(response)
        if spec.task_type == "vqa":
            text = re.sub(r"(?<=[A-Za-z]) ?/ ?(?=[A-Za-z]{2})", " or ", text).rstrip(".!")
        is_audit = spec.task_type == "report_audit"
        quoted = quoted_spans(text, spec.ground_truth.provided_report) if is_audit else ()
        self.text, self.reading = text, Reading(text, quoted=quoted)
        heading = _AFTER_THE_FINDINGS.search(text)
        self.findings_end = heading.start() if heading else len(text)

    def passes(self, check: PatternCheck) -> bool:
        found = self.chooses(check) if option_letters(self.spec.id, check) else self.says(check)
        return found != (check.check_type == "not_contains")

    def chooses(self, check: PatternCheck) -> bool:
        """Return whether the answer chooses the check's option, and no option that every check rejects."""
        chosen = chosen_options(self._response, self.spec.question)
        if not chosen:
            # Unless it labels an option, the letter may be a name, as in "a type A dissection".
            is_label = bool(listed_options(self.spec.question))
            spans = self.assertions(PatternSearch(self.spec.id, check), self._end(check))
            return any(
                end - start > 1 or (not is_label and is_a_name(self.text, start)) for start, end in spans
            )
        sought = [own for own in self.spec.pattern_checks if own.check_type != "not_contains"]
        right = {letter for own in sought for letter in option_letters(self.spec.id, own)}
        is_among = bool(chosen & option_letters(self.spec.id, check))
        return is_among and (check not in sought or chosen <= right)

    def _end(self, check: PatternCheck) -> int:
        return len(self.text) if "diagnosis" in check.name else self.findings_end

    def says(self, check: PatternCheck) -> bool:
        """Return whether the answer asserts the check's pattern, taken as words."""
        search, end = PatternSearch(self.spec.id, check), self._end(check)
        expected = expected_verdict(search) if self.spec.task_type == "vqa" else None
        if expected and self._verdicts:
            return self._verdicts == {expected}
        spans = self.assertions(search, end)
        return any(not expected or self.text[slice(*own)].lower() not in ("yes", "no") for own in spans)

    def assertions(self, search: PatternSearch, end: int) -> Iterator[Span]:
        """Yield where the answer says, in its own voice, what the pattern describes."""
        for span in search.spans(self._asserted, Span(0, end)):
            # A match may run on into a quotation: "wrongly states right".
            if span.start == len(self.text) or self.reading.stance_at(span.start) != Stance.QUOTED:
                yield span
        yield from self._described_absences(search, end)
        for items in self.reading.alternatives:
            is_own = items[-1].end <= end and self.reading.stance_at(items[0].start) != Stance.QUOTED
            if is_own and all(search.finds(self.text[slice(*item)]) for item in items):
                yield Span(items[0].start, items[-1].end)

    def denies(self, search: PatternSearch) -> bool:
        """Return whether the pattern matches with a negation on its first or last word."""
        text = self.reading.showing(Stance.ASSERTED, Stance.NEGATED)
        return any(
            Stance.NEGATED in (self.reading.stance_at(start), self.reading.stance_at(end - 1))
            for sentence in self.reading.sentences
            for start, end in search.spans(text, sentence)
            if start < end
        )

    def _described_absences(self, search: PatternSearch, end: int) -> Iterator[Span]:
        """Yield matches such as `no flow`, which include the negation and so are not undone by it."""
        for scope in self.reading.scopes:
            cue, (start, stop) = scope.cue, scope.clause
            if cue.end > end or self.reading.stance_at(cue.start) == Stance.QUOTED:
                continue
            for span in search.spans(self.text, Span(start, min(stop, end))):
                if span.start >= cue.end:
                    break
                if span.end > cue.start:
                    wording = self.text[span.start : span.end]
                    inner = Span(max(cue.start - span.start, 0), min(cue.end, span.end) - span.start)
                    if not search.finds(masked(wording, [inner])):
                        yield span

    @cached_property
    def _asserted(self) -> str:
        return self.reading.showing(Stance.ASSERTED, Stance.QUOTED)

    @cached_property
    def _verdicts(self) -> set[str]:
        """The yes or no that it gives. The "no" of "no effusion" counts only as its opening."""
        matches = list(_VERDICT.finditer(self.text))
        given = {"yes" if match["yes"] else "no" for match in matches}
        if matches and all(self.reading.stance_at(match.start()) != Stance.ASSERTED for match in matches):
            is_labelled = self.text[: matches[0].start()].endswith((": ", "? ", "- "))
            return given if is_labelled else {"yes", "no"}
        return given or ({"no"} if _OPENS_WITH_NO.match(self.text) else set())


def expected_verdict(search: PatternSearch) -> str | None:
    """Return yes or no, if the pattern asks for just one of them."""
    covered = search.covered(("yes", "no"))
    return covered[0] if len(covered) == 1 else None
