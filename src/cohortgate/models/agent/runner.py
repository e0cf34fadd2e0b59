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
from cohortgate.tasks.agent.gold import read_gold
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
    questions, path = {case: own.question for case, own in read_gold(gold).items()}, out / RECORDS_FILE
    lost: list[Attempt] = []
    with journal(path) as append:
        saved = read_records(path) if path.stat().st_size else {}
        done = {
            case for case, own in saved.items() if not own.is_lost and own.question == questions.get(case)
        }
        for case in track([case for case in questions if case not in done], "Asking the agent"):
            if lost and lost[-1].hit_quota:
                outcome = lost[-1]._replace(episode=Episode(questions[case], {}))
            else:
                outcome = bench.ask(questions[case], run_id=case)
            lost += [outcome] * outcome.is_lost
            trace = f"traces/{digest([case, questions[case]])[:16]}.jsonl"
            write_file(out / trace, jsonl_text(outcome.episode.events))
            append(jsonl_text([_record(case, outcome, trace)]))
    if lost:
        raise NothingScoredError(
            f"{counted(len(lost), 'case')} went unscored: {lost[0].error} The other answers are kept. "
            "Run the command again to ask for these."
        )
    return path


def _record(case: str, outcome: Attempt, trace: str) -> dict[str, Any]:
    return {
        "id": case,
        "question": outcome.episode.question,
        "answer": outcome.answer,
        "error": outcome.error,
        "converged": outcome.answer is not None,
        "trace_path": trace,
        "unscored": outcome.is_lost,
    }
