"""`classify_xray`, `segment_lungs` and `compute_ctr`, as the agent sees them."""

import re
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from PIL import Image
from pydantic import Field

from cohortgate.core.errors import InputError, about
from cohortgate.core.validation import Settings, Text
from cohortgate.formats.case_files import expanded
from cohortgate.models.agent.imaging.ctr import measure_ctr
from cohortgate.models.agent.imaging.films import Film, find_film, read_frontal
from cohortgate.models.agent.imaging.masks import (
    load_masks,
    mask_size,
    overlay_path,
    save_masks,
    save_overlay,
)
from cohortgate.models.agent.imaging.precomputed import Precomputed
from cohortgate.models.agent.imaging.settings import OPERATING_POINT, NetworkSettings, configured
from cohortgate.models.agent.tool import Tool, ToolError

if TYPE_CHECKING:
    from cohortgate.models.agent.imaging.network import Network

_ONE_NETWORK_AT_A_TIME = threading.Lock()
"""Questions may run in threads, and a network redirects the whole process's standard output."""
_FOLDERS = re.compile(r"(?<![\w:/.])(?:/[^/\s]+)+/")


class ImageArguments(Settings):
    image_id: Text = Field(description="The image's id, as the question gives it.")


class MaskArguments(Settings):
    mask_handle: Text = Field(description="The mask_handle that segment_lungs returned.")


def imaging_tools(
    films: Mapping[str, Film],
    classifier: NetworkSettings | None,
    segmenter: NetworkSettings | None,
    work: Path,
    precomputed: str | None = None,
) -> list[Tool[Any]]:
    """Return the three imaging tools, which save masks and overlays under `work`.

    With `precomputed`, they serve the results saved in that folder, and run no network.
    """
    networks = {"classifier": classifier, "segmenter": segmenter}
    imaging = Imaging(films, networks, work)
    if precomputed is not None:
        if not (folder := expanded(precomputed)).is_dir():
            raise InputError(
                f"{folder} is no folder. Correct `precomputed`, or run `cohortgate agent precompute`."
            )
        imaging = _Served(films, networks, work, saved=Precomputed(folder, networks))
    return [
        Tool(
            "classify_xray",
            "Score a frontal chest X-ray for findings, from its pixels. Use it for what an image shows, "
            "not for what its report says.",
            ImageArguments,
            imaging.classify,
        ),
        Tool(
            "segment_lungs",
            "Outline the lungs and heart on a frontal chest X-ray. Gives the mask_handle for compute_ctr.",
            ImageArguments,
            imaging.segment,
        ),
        Tool(
            "compute_ctr",
            "Measure the cardiothoracic ratio from the masks of segment_lungs, which must be called first. "
            "An implausible ratio is withheld. Pass on the limits that the result states.",
            MaskArguments,
            imaging.measure,
        ),
    ]


@dataclass
class Imaging:
    films: Mapping[str, Film]
    settings: Mapping[str, NetworkSettings | None]
    work: Path
    loaded: dict[str, "Network"] = field(default_factory=dict)

    def classify(self, arguments: ImageArguments) -> dict[str, Any]:
        image_id, film = self._film(arguments)
        with self._network("classifier") as network:
            scores = network.scores(film)
        ranked = sorted(scores, key=lambda label: -scores[label])
        return {
            "image_id": image_id,
            "scores": {label: round(scores[label], 3) for label in ranked},
            "above_threshold": [label for label in ranked if scores[label] > OPERATING_POINT],
            "threshold": OPERATING_POINT,
            "note": "A score is a model's output, and not the chance of disease.",
            **_source(network),
        }

    def segment(self, arguments: ImageArguments) -> dict[str, Any]:
        image_id, film = self._film(arguments)
        overlay = overlay_path(self.work, image_id)
        with self._network("segmenter") as network:
            masks = network.masks(film, mask_size(film))
        with _as_tool_error(self.work):
            handle = save_masks(self.work, masks)
            save_overlay(overlay, film, masks)
        return {
            "image_id": image_id,
            "mask_handle": handle,
            "structures": [name for name, mask in masks.items() if mask.any()],
            "overlay": overlay.relative_to(self.work).as_posix(),
            **_source(network),
        }

    def measure(self, arguments: MaskArguments) -> dict[str, Any]:
        return measure_ctr(load_masks(self.work, arguments.mask_handle))

    def _film(self, arguments: ImageArguments) -> tuple[str, Image.Image]:
        image_id = find_film(self.films, arguments.image_id)
        film = self.films[image_id]
        with _as_tool_error(film.path, film.shown_as):
            return image_id, read_frontal(film, image_id)

    @contextmanager
    def _network(self, role: str) -> Iterator["Network"]:
        settings = configured(self.settings, role)
        weights = Path(settings.weights or "")
        with _ONE_NETWORK_AT_A_TIME, _as_tool_error(weights), about(f"The {role} {settings.factory}"):
            from cohortgate.models.agent.imaging.network import Network

            if role not in self.loaded:
                self.loaded[role] = Network(settings)
            yield self.loaded[role]


@dataclass(kw_only=True)
class _Served(Imaging):
    """Reads each film all the same, so that one which no network may see is refused for its true cause."""

    saved: Precomputed

    def classify(self, arguments: ImageArguments) -> dict[str, Any]:
        image_id, _ = self._film(arguments)
        return self.saved.result("classifier", self.films[image_id].path, image_id)

    def segment(self, arguments: ImageArguments) -> dict[str, Any]:
        image_id, _ = self._film(arguments)
        film, overlay = self.films[image_id].path, overlay_path(self.work, image_id)
        result = self.saved.result("segmenter", film, image_id)
        with _as_tool_error(self.work):
            self.saved.copy_overlay(film, overlay)
        return result | {"overlay": overlay.relative_to(self.work).as_posix()}

    def measure(self, arguments: MaskArguments) -> dict[str, Any]:
        return self.saved.ratio(arguments.mask_handle)


def _source(network: "Network") -> dict[str, str]:
    return {"model": network.settings.factory} | ({"caveat": network.caveat} if network.caveat else {})


@contextmanager
def _as_tool_error(path: Path, name: str | None = None) -> Iterator[None]:
    """Turn an `InputError` into a `ToolError` without folder names, since it goes to a provider."""
    try:
        yield
    except InputError as error:
        raise ToolError(_FOLDERS.sub("", str(error).replace(str(path), name or path.name or "."))) from None
