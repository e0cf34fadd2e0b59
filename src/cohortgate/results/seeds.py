"""Say that a side's results were taken as training seeds, and warn where their records disagree."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress

from cohortgate.core.errors import InputError, listing
from cohortgate.core.options import Role
from cohortgate.gate.comparable import Named
from cohortgate.results.registry import load_task

_SEED = re.compile(r"[\W_]*(?<![a-z])(?:seed|fold|run|rep|s)[\W_]?\d+(?![a-z\d])", re.IGNORECASE)
_REMEDY = (
    "Their mean describes none of them. Unless they are the same model trained with different seeds, compare "
    "each on its own."
)


def seed_notes(baseline: Sequence[Named], candidate: Sequence[Named]) -> list[str]:
    """Return the notes on each side that has several results. Either side may be empty."""
    notes = []
    for side, results in (("baseline", baseline), ("candidate", candidate)):
        if len(results) < 2:
            continue
        if all(own.card.summary.by_readers for own in results):
            notes.append(f"The {side}'s {len(results)} results are readers', and were averaged.")
            continue
        notes += [
            f"Warning: the {side}'s results {found}. {_REMEDY}" for found in seed_disagreements(results)
        ]
        notes.append(
            f"The {side}'s {len(results)} results ({listing(own.name for own in results)}) were taken as "
            "training seeds of one model, and averaged."
        )
    return notes


def seed_disagreements(results: Sequence[Named]) -> Iterator[str]:
    """Yield each sign that results are not seeds of one recipe."""
    models, settings = zip(*map(_records, results), strict=True)
    # Each kind of record has names of its own, and a result without one shows nothing.
    for names in zip(*models, strict=True):
        if len({_SEED.sub("", name).strip("_-/ ") for name in names if name}) > 1:
            shown = (f"{name} in {own.name}" for own, name in zip(results, names, strict=True) if name)
            yield f"are of different models: {listing(shown)}"
            break
    for key in sorted({key for own in settings for key in own}):
        values = [own.get(key) for own in settings]
        if len(set(values)) > 1:
            shown = (
                f"{value or 'the default'} in {own.name}" for own, value in zip(results, values, strict=True)
            )
            yield f"were scored with different settings: {key} is {listing(shown)}"


def _records(result: Named) -> tuple[tuple[str | None, ...], dict[str, str]]:
    """Return the model's name in each kind of record, and the settings that the user chose for it."""
    summary = result.card.summary
    files: Mapping[str, bytes] = getattr(result.card, "files", {})
    chosen = {key: summary.options.get(key) for key in summary.settings[Role.PREDICTION]}
    in_files, unchosen = None, {"model", "missing"}
    # The task may be uninstalled, and nothing vouches for a bundle's other files.
    with suppress(InputError, ValueError, LookupError, TypeError):
        task = load_task(summary.task)
        unchosen |= task.options.model_construct(**summary.options).idle.keys()
        in_files = task.model_in(files) if task.model_in else None
    named = chosen.get("model") or summary.model
    settings = {
        key: json.dumps(value, ensure_ascii=False) for key, value in chosen.items() if key not in unchosen
    }
    return (named and str(named), in_files, result.model), settings
