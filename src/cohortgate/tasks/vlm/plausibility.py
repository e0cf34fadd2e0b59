"""Look for answers that say more about how they were collected than about the model."""

from collections.abc import Iterator, Sequence

from cohortgate.tasks.vlm.records import Transcript

_FEWEST_TASKS = 10


def doubts(transcripts: Sequence[Transcript]) -> Iterator[str]:
    """Yield a note on each likely mistake. `saved.refuse_stale` refuses answers to other tasks' questions."""
    answers = [line for line in transcripts if not line.is_lost and not line.truncated]
    if len({line.task_id for line in answers}) < _FEWEST_TASKS:
        return
    texts = [line.response.strip() for line in answers]
    if 2 * (blank := texts.count("")) > len(texts):
        yield (
            f"{blank:,} of {len(texts):,} answers are blank, and fail. Check that each line has its text "
            "under `response`, and that thoughts did not use up max_tokens."
        )
    elif len(set(texts)) == 1:
        yield "Every task has the same answer. Check that the model was sent each task's image and question."
