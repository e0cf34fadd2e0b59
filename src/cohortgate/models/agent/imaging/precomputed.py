"""The imaging tools' results, saved once and served on a host that has no torch."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from cohortgate.core.errors import InputError
from cohortgate.core.hashing import digest, file_digest
from cohortgate.core.validation import Settings
from cohortgate.formats.case_files import expanded
from cohortgate.formats.documents import read_json
from cohortgate.formats.storage.atomic import write_file
from cohortgate.models.agent.imaging.masks import mask_path
from cohortgate.models.agent.imaging.settings import NetworkSettings, configured
from cohortgate.models.agent.tool import ToolError

_REMEDY = "Run `cohortgate agent precompute` on a machine with torch"


class _Entry(Settings):
    schema_version: Literal[1] = 1
    weights: str | None = None
    """The hash of the weights that gave the result."""
    result: dict[str, Any]
    error: str | None = None


@dataclass
class Precomputed:
    """A folder of results. Each is named by a hash of the film's bytes and of its network's settings."""

    folder: Path
    networks: Mapping[str, NetworkSettings | None]
    _weights: dict[str, str | None] = field(default_factory=dict)

    def save(self, role: str, film: Path, result: Mapping[str, Any], work: Path) -> None:
        """Save a tool's result, and the masks and overlay that it left in `work`."""
        path = self._path(role, film)
        if handle := result.get("mask_handle"):
            _copy(mask_path(work, handle), mask_path(self.folder, handle))
            _copy(work / result["overlay"], path.with_suffix(".png"))
        # The same film may be served under another id.
        kept = {key: value for key, value in result.items() if key not in ("image_id", "overlay")}
        _write(path, _Entry(weights=self._weights_hash(role), result=kept))

    def save_ratio(self, handle: str, outcome: dict[str, Any] | ToolError) -> None:
        entry = (
            _Entry(result={}, error=str(outcome))
            if isinstance(outcome, ToolError)
            else _Entry(result=outcome)
        )
        _write(self._ratio_path(handle), entry)

    def result(self, role: str, film: Path, image_id: str) -> dict[str, Any]:
        if not (path := self._path(role, film)).is_file():
            raise ToolError(
                f"The {role}'s result for {image_id} was not precomputed, or the film or the {role} has "
                f"changed since. This host runs no network. {_REMEDY}."
            )
        entry = _read(path)
        # A small host need not keep the weights. If it does, they must be the same.
        if self._weights_hash(role) not in (None, entry.weights):
            raise ToolError(f"The {role}'s weights have changed since {image_id} was precomputed. {_REMEDY}.")
        return {"image_id": image_id, **entry.result, "precomputed": True}

    def copy_overlay(self, film: Path, to: Path) -> None:
        _copy(self._path("segmenter", film).with_suffix(".png"), to)

    def ratio(self, handle: str) -> dict[str, Any]:
        if not (path := self._ratio_path(handle)).is_file():
            raise ToolError(
                f"No ratio was precomputed for {handle!r}. Give the mask_handle that segment_lungs returned."
            )
        if (entry := _read(path)).error:
            raise ToolError(entry.error)
        return entry.result | {"precomputed": True}

    def _path(self, role: str, film: Path) -> Path:
        network = configured(self.networks, role).model_dump(
            mode="json", exclude={"device"}, exclude_defaults=True
        )
        return self.folder / role / f"{digest([file_digest(film), network])}.json"

    def _ratio_path(self, handle: str) -> Path:
        return self.folder / "ratios" / f"{digest(handle)}.json"

    def _weights_hash(self, role: str) -> str | None:
        if role not in self._weights:
            weights = configured(self.networks, role).weights
            is_here = weights and expanded(weights).is_file()
            self._weights[role] = file_digest(expanded(weights)) if weights and is_here else None
        return self._weights[role]


def _write(path: Path, entry: _Entry) -> None:
    write_file(path, json.dumps(entry.model_dump(mode="json"), indent=1))


def _read(path: Path) -> _Entry:
    try:
        return _Entry.parse(read_json(path), source=path.name)
    except InputError:
        raise ToolError(f"The precomputed file {path.name} is damaged. {_REMEDY}.") from None


def _copy(source: Path, target: Path) -> None:
    if not source.is_file():
        raise ToolError(f"The precomputed file {source.name} is missing. {_REMEDY}.")
    write_file(target, source.read_bytes())
