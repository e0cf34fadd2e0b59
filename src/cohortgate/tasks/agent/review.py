"""Second opinions on an agent's saved answers: a model's, and a person's. Neither enters the gate."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple, TypeVar

from cohortgate.core.errors import InputError, NothingScoredError
from cohortgate.core.hashing import digest
from cohortgate.core.validation import Lenient, Settings
from cohortgate.formats.documents import read_jsonl
from cohortgate.formats.storage.journal import journal
from cohortgate.llm.asking import ask_all
from cohortgate.llm.judging import Judge
from cohortgate.llm.messages import ProviderError
from cohortgate.llm.spec import ModelSpec
from cohortgate.tasks.agent.gold import GoldCase, read_gold
from cohortgate.tasks.agent.judge import JudgeReply, question, read_verdict
from cohortgate.tasks.agent.records import AgentRecord, read_records, records_file, refuse_stale
from cohortgate.tasks.agent.sampling import stratified
from cohortgate.tasks.agent.traces import read_traces

JUDGE_FILE, SPOT_CHECK_FILE = "judge.jsonl", "spot_check.jsonl"
Mark = Literal["good", "acceptable", "bad"]
AS_SCORE: dict[Mark, int] = {"good": 2, "acceptable": 1, "bad": 0}
_TRIES = 2


class _Chosen(Settings):
    judge: Judge


class _ReviewLine(Lenient):
    id: str
    answer_hash: str
    """A verdict lapses when its question, notes or answer change."""


class Judged(_ReviewLine, JudgeReply):
    judge: str


class Marked(_ReviewLine):
    verdict: Mark


Line = TypeVar("Line", bound=_ReviewLine)


@dataclass(frozen=True)
class Answers:
    """The cases that have an answer to read, in the gold set's order."""

    cases: Mapping[str, GoldCase]
    records: Mapping[str, AgentRecord]
    file: Path

    @classmethod
    def read(cls, gold_set: Path, saved: Path) -> "Answers":
        gold, records, file = read_gold(gold_set), read_records(saved), records_file(saved)
        refuse_stale(records, gold, file)
        answered = {
            case: own
            for case in gold
            if (own := records.get(case)) and not own.is_lost and own.graded_text.strip()
        }
        if not answered:
            raise NothingScoredError(f"{file} has no answer to a case of {gold_set}. Run the agent first.")
        return cls({case: gold[case] for case in answered}, answered, file)

    def text(self, case: str) -> str:
        return self.records[case].graded_text

    def hash(self, case: str) -> str:
        return digest([self.cases[case].question, self.cases[case].notes, self.text(case)])

    def current(self, path: Path, kind: type[Line]) -> dict[str, Line]:
        """Return the saved verdicts that are about these answers."""
        found = read_jsonl(path) if path.is_file() else ()
        lines = [kind.parse(line, source=f"{path}, line {number}") for number, line in found]
        return {own.id: own for own in lines if own.id in self.cases and own.answer_hash == self.hash(own.id)}


class SecondOpinions(NamedTuple):
    verdicts: dict[str, Judged]
    """The sample's verdicts only, so that their make-up does not depend on earlier runs."""
    failures: dict[str, str]


def judge_answers(
    answers: Answers,
    settings: object,
    out: Path,
    *,
    limit: int | None,
    seed: int,
    same_vendor: bool,
    cache: Path | None,
) -> SecondOpinions:
    """Ask for the sample's verdicts that `out` lacks."""
    judge, path = _Chosen.parse({"judge": settings}, source="--judge").judge, out / JUDGE_FILE
    if not same_vendor:
        _refuse_same_vendor(judge, answers)
    cases = list(answers.cases.values())
    sample = [case.id for case in stratified(cases, limit or len(cases), seed)]
    failures: dict[str, str] = {}
    with journal(path) as append:
        done = answers.current(path, Judged)
        if others := sorted({own.judge for own in done.values()} - {judge.model_id}):
            raise InputError(f"{path} holds the verdicts of {others[0]}. Give each judge its own folder.")
        waiting = [case for case in sample if case not in done]
        for trial in range(_TRIES):
            asked = {case: question(answers.cases[case], answers.text(case), trial=trial) for case in waiting}
            waiting = []
            for case, reply in ask_all(judge, asked, cache=cache):
                if isinstance(reply, ProviderError):
                    failures[case] = f"The judge gave no reply: {reply}"
                elif reply.truncated or (verdict := read_verdict(reply.text)) is None:
                    failures[case] = "The judge's verdict could not be read. Pass --no-cache to ask anew."
                    waiting.append(case)
                else:
                    about = {"id": case, "answer_hash": answers.hash(case), "judge": judge.model_id}
                    done[case] = Judged.model_validate(about | verdict.model_dump())
                    append(f"{done[case].model_dump_json()}\n")
    return SecondOpinions(
        {case: done[case] for case in sample if case in done},
        {case: failures[case] for case in sample if case not in done},
    )


def _refuse_same_vendor(judge: ModelSpec, answers: Answers) -> None:
    for trace in read_traces(answers.records.values(), answers.file).values():
        if not trace.model:
            continue
        # The name is read as a hosted model's would be, since a provider may only serve another's model.
        maker = ModelSpec(provider="local", model_id=trace.model, allow_floating=True).maker or trace.provider
        if trace.model == judge.model_id or maker == judge.maker:
            raise InputError(
                f"The judge {judge.model_id} is from the same vendor as the agent's {trace.model}, and "
                "judges favour their own vendor's models. Choose a judge from another vendor, or keep this "
                "one with --same-vendor."
            )


class SpotCheck(NamedTuple):
    sampled: int
    marks: dict[str, Mark]
    scores: dict[str, int]
    """The judge's scores, for the marked cases that have one."""


def spot_check(
    answers: Answers, out: Path, ask: Callable[[GoldCase, str], Mark | None], *, size: int, seed: int
) -> SpotCheck:
    """Have a person mark a sample, of the judged answers if there are any. `ask` gives None to skip."""
    judged, path = answers.current(out / JUDGE_FILE, Judged), out / SPOT_CHECK_FILE
    sample = stratified([own for own in answers.cases.values() if own.id in judged or not judged], size, seed)
    with journal(path) as append:
        marks = {case: own.verdict for case, own in answers.current(path, Marked).items()}
        for case in sample:
            if case.id not in marks and (mark := ask(case, answers.text(case.id))):
                marks[case.id] = mark
                line = Marked(id=case.id, answer_hash=answers.hash(case.id), verdict=mark)
                append(f"{line.model_dump_json()}\n")
    marks = {case.id: marks[case.id] for case in sample if case.id in marks}
    return SpotCheck(len(sample), marks, {case: judged[case].score for case in marks if case in judged})
