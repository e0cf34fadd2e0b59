"""A benchmark's images: a folder with `images/`, and `image_sources.yaml` to say where each came from."""

import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Self

from pydantic import field_validator

from cohortgate.core import hashing
from cohortgate.core.errors import InputError, counted
from cohortgate.core.hashing import file_digest
from cohortgate.core.validation import Lenient
from cohortgate.formats.documents import read_yaml
from cohortgate.tasks.vlm.specs import TaskSpec, WindowPreset, inner_path

IMAGES, SOURCE_LIST = "images", "image_sources.yaml"
_IGNORED_FILES = ("thumbs.db", "desktop.ini")


class ImageSource(Lenient):
    source: str = ""
    source_id: str = ""
    license: str = ""
    license_tier: str = ""
    url: str = ""
    series_uid: str = ""
    sha256: str = ""
    window_preset: WindowPreset | None = None

    @field_validator("source", "source_id", "license", "license_tier", "url", "series_uid")
    @classmethod
    def _trimmed(cls, text: str) -> str:
        return text.strip()

    @field_validator("sha256")
    @classmethod
    def _is_a_checksum(cls, text: str) -> str:
        if not re.fullmatch("([0-9a-f]{64})?", checksum := text.strip().lower()):
            raise ValueError("a SHA-256 has 64 hexadecimal digits. Correct it, or remove it")
        return checksum


@dataclass(frozen=True)
class Corpus:
    folder: Path
    sources: Mapping[str, ImageSource]
    """By `image_ref`."""
    _hashes: dict[Path, str] = field(default_factory=dict, repr=False, compare=False)

    @classmethod
    def read(cls, folder: Path) -> Self:
        corpus, problems = cls.load(folder)
        if problems:
            lead = [f"{counted(len(problems), 'source')} cannot be used:"] if len(problems) > 1 else []
            raise InputError("\n  ".join([*lead, *problems]))
        return corpus

    @classmethod
    def load(cls, folder: Path) -> tuple[Self, list[str]]:
        """Return the corpus with the valid entries of its source list, and what is wrong with the others."""
        listed = folder / SOURCE_LIST
        if not listed.exists() and not (folder / IMAGES).is_dir():
            problem = f"{folder} has neither {IMAGES}/ nor {SOURCE_LIST}. Give the corpus folder."
            return cls(folder, {}), [problem]
        sources, problems = _load_sources(listed) if listed.exists() else ({}, [])
        return cls(folder, sources), problems

    def file(self, ref: str) -> Path:
        return self.folder / IMAGES / ref

    def present(self) -> list[str]:
        """Return the `image_ref` of every file under `images/`."""
        images = self.folder / IMAGES
        return sorted(path.relative_to(images).as_posix() for path in _files(images))

    def path(self, spec: TaskSpec) -> Path:
        return self.file(spec.image_ref)

    def preset(self, spec: TaskSpec) -> str | None:
        return spec.window_preset or self._source(spec).window_preset

    def image_hash(self, spec: TaskSpec) -> str:
        if not self.path(spec).is_file():
            raise InputError(
                f"{self.path(spec)}, the image of task {spec.id}, is missing. "
                "Fetch it with `cohortgate corpus download`, or put it there."
            )
        return self._hash(self.path(spec))

    def attribution(self, spec: TaskSpec) -> str | None:
        """Return an image's source and licence, such as `multicare PMC6798500_Fig2, CC-BY-4.0`."""
        entry = self._source(spec)
        origin = f"{entry.source or spec.source_dataset} {entry.source_id}".strip()
        if not origin and not entry.license:
            return None
        return f"{origin or 'source not stated'}, {entry.license or 'licence not stated'}"

    def may_be_shown(self, spec: TaskSpec) -> bool:
        return self._source(spec).license_tier == "commercial_safe"

    @cached_property
    def digest(self) -> str:
        """Return a hash of the source list's content, however laid out, and of the files under `images/`."""
        listed = self.folder / SOURCE_LIST
        files = {ref: self._hash(self.file(ref)) for ref in self.present()}
        return hashing.digest(
            {"sources": _with_text_keys(read_yaml(listed)) if listed.exists() else None, "images": files}
        )

    def _source(self, spec: TaskSpec) -> ImageSource:
        return self.sources.get(spec.image_ref) or ImageSource()

    def _hash(self, path: Path) -> str:
        if path not in self._hashes:
            self._hashes[path] = file_hash(path)
        return self._hashes[path]


def file_hash(path: Path) -> str:
    try:
        return file_digest(path)
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}. Check its permissions.") from None


def _load_sources(path: Path) -> tuple[dict[str, ImageSource], list[str]]:
    try:
        document = read_yaml(path)
    except InputError as error:
        return {}, [str(error)]
    entries = (document["images"] or {}) if isinstance(document, dict) and "images" in document else None
    if not isinstance(entries, dict):
        return {}, [f"{path} needs the key `images`, with one entry under it for each image_ref."]
    sources: dict[str, ImageSource] = {}
    problems = []
    for written, entry in entries.items():
        try:
            ref = inner_path(str(written).strip())
            if ref in sources:
                raise ValueError(f"{ref} is listed twice. Keep one")
            sources[ref] = ImageSource.parse(entry or {}, source=f"{path}, {ref}")
        except InputError as error:
            problems.append(str(error))
        except ValueError as error:
            problems.append(f"{path}: {error}.")
    return dict(sorted(sources.items())), problems


def _files(folder: Path, within: tuple[str, ...] = ()) -> Iterator[Path]:
    """Yield the files under a folder and its linked folders, but not hidden ones, such as drafts."""
    if not folder.is_dir() or (real := os.path.realpath(folder)) in within:
        return
    for path in folder.iterdir():
        if not path.name.startswith(".") and path.name.lower() not in _IGNORED_FILES:
            yield from [path] if path.is_file() else _files(path, (*within, real))


def _with_text_keys(value: object) -> object:
    if isinstance(value, dict):
        return {str(key): _with_text_keys(item) for key, item in value.items()}
    return [_with_text_keys(item) for item in value] if isinstance(value, list) else value
