"""Put a gold set's questions to an agent, and keep each record and trace as it finishes."""

import tempfile
from pathlib import Path
from typing import Any

from cohortgate.core.errors import InputError, NothingScoredError, counted
from cohortgate.core.hashing import digest
from cohortgate.execution.progress import track
from cohortgate.formats.storage.atomic import jsonl_text, write_file
from cohortgate.formats.storage.journal import journal
from cohortgate.models.agent.bench import Attempt, Bench, BenchSettings
from cohortgate.models.agent.episode import Episode
from cohortgate.models.dataset import Dataset
from cohortgate.tasks.agent.gold import GoldCase, read_gold
from cohortgate.tasks.agent.records import RECORDS_FILE, read_records


def predict(dataset: Dataset, out: Path, *, resume: bool = True, **settings: Any) -> Path:
    """Run an agent on the dataset's gold set. It takes `BenchSettings`, and `images` is the corpus."""
    if dataset.images is None:
        raise InputError("The dataset names no corpus. Add `images`, the folder of reports.csv.")
    if not resume:
        (out / RECORDS_FILE).unlink(missing_ok=True)
    parsed = BenchSettings.parse(settings | {"corpus": dataset.images}, source="the model")
    with tempfile.TemporaryDirectory() as work:
        return run_gold_set(Bench.of(parsed, Path(work)), Path(dataset.reference), out)


def run_gold_set(bench: Bench, gold: Path, out: Path) -> Path:
    """Ask what `out` lacks. A provider's failure leaves a case unscored, and is raised at the end."""
    cases, path = read_gold(gold), out / RECORDS_FILE
    questions = {case: own.question for case, own in cases.items()}
    for own in cases.values():
        if own.picked_case and own.picked_case not in bench.films and not bench.cases.find(own.picked_case):
            raise InputError(
                f"{gold}: the picked_case of {own.id}, {own.picked_case!r}, is not in "
                f"{bench.settings.corpus}. Correct it, or name the gold set's own corpus."
            )
    lost: list[Attempt] = []
    with journal(path) as append:
        saved = read_records(path) if path.stat().st_size else {}
        done = {
            case
            for case, own in saved.items()
            if not own.is_lost
            and own.question == questions.get(case)
            and own.picked_case == cases[case].picked_case
        }
        for case in track([case for case in questions if case not in done], "Asking the agent"):
            if lost and lost[-1].hit_quota:
                outcome = lost[-1]._replace(episode=Episode(questions[case], {}))
            else:
                outcome = bench.ask(questions[case], run_id=case, case=cases[case].picked_case)
            lost += [outcome] * outcome.is_lost
            trace = f"traces/{digest([case, questions[case]])[:16]}.jsonl"
            write_file(out / trace, jsonl_text(outcome.episode.events))
            append(jsonl_text([_record(cases[case], outcome, trace)]))
    if lost:
        raise NothingScoredError(
            f"{counted(len(lost), 'case')} went unscored: {lost[0].error} The other answers are kept. "
            "Run the command again to ask for these."
        )
    return path


def _record(case: GoldCase, outcome: Attempt, trace: str) -> dict[str, Any]:
    return {
        "id": case.id,
        "question": outcome.episode.question,
        "answer": outcome.answer,
        "error": outcome.error,
        "converged": outcome.answer is not None,
        "trace_path": trace,
        "unscored": outcome.is_lost,
        **({"picked_case": case.picked_case} if case.picked_case else {}),
    }
