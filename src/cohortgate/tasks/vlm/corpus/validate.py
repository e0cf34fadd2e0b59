"""Find everything that is wrong with a benchmark's tasks and images, in one pass."""

import re
import shlex
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from cohortgate.core.errors import InputError, counted, listing, suggestion
from cohortgate.execution.progress import track
from cohortgate.formats.dicom.identity import identity_warnings
from cohortgate.formats.documents import read_yaml
from cohortgate.formats.images.rendering import PRESETS, is_dicom, render
from cohortgate.formats.text import read_text
from cohortgate.tasks.vlm.corpus.images import IMAGES, SOURCE_LIST, Corpus, ImageSource, file_hash
from cohortgate.tasks.vlm.patterns import never_states_side
from cohortgate.tasks.vlm.specs import TaskSpec, load_specs

_TIERS = ("commercial_safe", "research_only")
_NON_COMMERCIAL = re.compile(r"\bnc\b|non-?commercial", re.IGNORECASE)


@dataclass
class Validation:
    tasks: int
    images: int
    errors: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    to_fetch: list[str] = field(default_factory=list)
    """Lines that say which of the tasks' images are absent, and how to get them."""


def validate(
    tasks: Path, folder: Path, *, conditions: Path | None = None, require_images: bool = False
) -> Validation:
    """Check all that is there. An image that is yet to be fetched is an error only with `require_images`."""
    specs, task_problems = load_specs(tasks)
    corpus, source_problems = Corpus.load(folder)
    present = corpus.present()
    found = Validation(len(specs), len(present), errors=[*task_problems, *source_problems])
    if conditions:
        found.errors += _unknown_conditions(specs, conditions)
    users = defaultdict(list)
    for spec in specs.values():
        users[spec.image_ref].append(spec)
    refs = sorted({*users, *corpus.sources, *present})
    absent = []
    for ref in track(refs, "Checking images", len(refs)):
        is_there = corpus.file(ref).is_file()
        _check_licence(
            found, corpus, ref, needed=bool(users[ref]) and is_there, due=is_there or require_images
        )
        if not is_there:
            absent.append(ref)
            continue
        try:
            _check_file(found, corpus, ref, users[ref])
        except InputError as error:
            found.errors.append(str(error))
    if unused := [ref for ref in absent if not users[ref]]:
        found.warnings.append(f"listed but missing, and used by no task: {listing(unused, limit=3)}.")
    needed = [ref for ref in absent if users[ref]]
    found.to_fetch = _how_to_fetch(needed, corpus, tasks) if needed else []
    if require_images:
        found.errors += [
            f"{corpus.file(ref)} is missing, and is needed by {listing(spec.id for spec in users[ref])}. "
            "Download it, or put it there."
            for ref in needed
        ]
    found.warnings += [
        f"task {spec.id} is {spec.modality}, but has a CT window_preset. Remove it."
        for spec in specs.values()
        if spec.modality != "ct" and PRESETS.get(corpus.preset(spec) or "")
    ]
    if silent := [task for task, spec in specs.items() if never_states_side(spec)]:
        found.warnings.append(
            f"the reference_solution of {counted(len(silent), 'task')} never states the side that its "
            f"laterality asks for: {', '.join(silent)}. State it, or clear the laterality."
        )
    return found


def _how_to_fetch(refs: list[str], corpus: Corpus, tasks: Path) -> list[str]:
    kinds = defaultdict(list)
    for ref in refs:
        if (entry := corpus.sources.get(ref)) is None:
            kinds[f"Not in {SOURCE_LIST}, so you must find and list these yourself"].append(ref)
        elif entry.url or entry.series_uid:
            kinds["Can be downloaded"].append(ref)
        else:
            kinds["Listed with no url or series_uid, so you must get these yourself"].append(ref)
    return [
        f"Tasks need {counted(len(refs), 'image')} that {corpus.folder / IMAGES} does not have yet:",
        *(f"  {kind} ({len(kinds[kind]):,}): {listing(kinds[kind], limit=3)}" for kind in sorted(kinds)),
        "This fetches what it can, and says where each of the others goes:",
        f"  {shlex.join(['cohortgate', 'corpus', 'download', str(tasks), str(corpus.folder)])}",
    ]


def _check_licence(found: Validation, corpus: Corpus, ref: str, *, needed: bool, due: bool) -> None:
    entry, where = corpus.sources.get(ref), f"{corpus.folder / SOURCE_LIST}, {ref}"
    if entry is None:
        if needed:
            found.errors.append(f"{where}: no licence, as it has no valid entry. Add one with `license`.")
    elif not entry.license:
        (found.errors if due else found.warnings).append(f"{where}: no licence. Add `license`.")
    elif entry.license_tier not in _TIERS:
        found.warnings.append(
            f"{where}: no known license_tier, so reports omit it. Use {' or '.join(_TIERS)}."
        )
    elif entry.license_tier == "commercial_safe" and _NON_COMMERCIAL.search(entry.license):
        found.warnings.append(f"{where}: {entry.license} is not commercial_safe. Use research_only.")


def _check_file(found: Validation, corpus: Corpus, ref: str, users: list[TaskSpec]) -> None:
    path, expected = corpus.file(ref), corpus.sources.get(ref, ImageSource()).sha256
    if expected and (actual := file_hash(path)) != expected:
        found.errors.append(
            f"{path}: wrong checksum: its SHA-256 is {actual}, but {SOURCE_LIST} has {expected}. "
            "Delete it and download it again, or correct the list."
        )
    if is_dicom(path):
        found.warnings += [f"{path}: {warning}" for warning in identity_warnings(path)]
    for preset in dict.fromkeys(corpus.preset(spec) for spec in users):
        if render(path, preset).window != "preset" and PRESETS.get(preset or ""):
            found.warnings.append(f"{path} is not grey DICOM, so its window_preset {preset} has no effect.")


def _unknown_conditions(specs: Mapping[str, TaskSpec], path: Path) -> Iterator[str]:
    known = _read_conditions(path)
    for spec in specs.values():
        if spec.condition_id not in known:
            hint = suggestion(spec.condition_id, known)
            yield f"task {spec.id}: the condition_id {spec.condition_id!r} is not in {path}. {hint}"


def _read_conditions(path: Path) -> set[str]:
    if path.suffix.lower() not in (".yaml", ".yml", ".json"):
        return {line.partition("#")[0].strip() for line in read_text(path).splitlines()} - {""}
    listed = read_yaml(path)
    if not isinstance(listed, list) or any(isinstance(item, dict | list) for item in listed):
        raise InputError(f"{path} is not a plain list of condition ids. Write one id a line, after `- `.")
    return set(map(str, listed))
