"""Bring each listed image into the corpus. A file gets its name only once it is whole and verified."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, TypeAlias

import httpx

from cohortgate.core.errors import InputError
from cohortgate.formats.storage.atomic import write_file
from cohortgate.tasks.vlm.corpus import idc, web
from cohortgate.tasks.vlm.corpus.images import SOURCE_LIST, Corpus, ImageSource, file_hash
from cohortgate.tasks.vlm.corpus.selection import selected

State: TypeAlias = Literal["present", "fetched", "to fetch", "left to you", "failed"]


@dataclass(frozen=True)
class Download:
    path: Path
    state: State
    detail: str = ""


def download(
    tasks: Path, folder: Path, *, ids: Sequence[str] = (), dry_run: bool = False
) -> Iterator[Download]:
    """Fetch each missing image and yield its state, going on past failures. A dry run contacts nothing."""
    specs, corpus = selected(tasks, ids), Corpus.read(folder)
    refs = {spec.image_ref for spec in specs} | (set() if ids else set(corpus.sources))
    with httpx.Client(follow_redirects=True, timeout=60) as client:
        for ref in sorted(refs):
            try:
                state, detail = _obtain(client, corpus, ref, dry_run=dry_run)
            except web.NeedsCredentialsError as error:
                state, detail = "left to you", f"{error} Fetch it with your own account, and save it there."
            except InputError as error:
                state, detail = "failed", str(error)
            except OSError as error:
                state, detail = "failed", f"{error.strerror}. Check the permissions and the free space."
            yield Download(corpus.file(ref), state, detail)


def _obtain(client: httpx.Client, corpus: Corpus, ref: str, *, dry_run: bool) -> tuple[State, str]:
    target, entry = corpus.file(ref), corpus.sources.get(ref)
    if target.is_file():
        if entry and entry.sha256 and file_hash(target) != entry.sha256:
            raise InputError(f"its checksum is not that in {SOURCE_LIST}. Delete it to fetch it again.")
        return "present", ""
    if entry is None:
        return "left to you", f"{SOURCE_LIST} does not list it. Save it there, or add an entry with a url."
    if not entry.url and not entry.series_uid:
        origin = f"{entry.source} {entry.source_id}".strip() or "its source"
        return "left to you", f"it has no url or series_uid. Get it from {origin}, and save it there."
    _check_inside(target, corpus.folder)
    if dry_run:
        return "to fetch", "by its url" if entry.url else "from IDC"
    target.parent.mkdir(parents=True, exist_ok=True)
    _fetch(client, entry, target)
    if entry.sha256:
        return "fetched", ""
    chosen = "" if entry.url else "this is the series' middle slice: check that it shows the finding. "
    return "fetched", f"{chosen}No checksum is listed; add `sha256: {file_hash(target)}` to pin it."


def _fetch(client: httpx.Client, entry: ImageSource, target: Path) -> None:
    if not entry.url:
        idc.fetch(entry.series_uid, target, sha256=entry.sha256)
        return
    content = web.fetch(client, entry.url)
    if entry.sha256 and hashlib.sha256(content).hexdigest() != entry.sha256:
        raise InputError(
            "what the server sent has the wrong checksum, and was discarded. Check the url and sha256."
        )
    write_file(target, content)


def _check_inside(target: Path, folder: Path) -> None:
    if target.is_symlink():
        raise InputError("it is a link to no file. Restore that file (dvc checkout), or delete the link.")
    if not target.resolve().is_relative_to(folder.resolve()):
        raise InputError(f"a link on its path leads out of {folder}. Use a real folder, or save it yourself.")
