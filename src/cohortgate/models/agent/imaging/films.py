"""Find a frontal film by its id, and read its pixels."""

import io
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from PIL import Image

from cohortgate.models.agent.tool import ToolError
from cohortgate.tasks.retrieval.reports import image_key

_FRONTAL = {"frontal", "pa", "ap", "posteroanterior", "anteroposterior"}
_UNSTATED = {"", "unknown"}
_RADIOGRAPHS = {"", "CR", "DX", "RG", "OT", "SC"}
"""DICOM's modalities, with those of a scanned or converted film."""


@dataclass(frozen=True)
class Film:
    path: Path
    projection: str | None = None
    shown_as: str | None = None
    """What errors call the file, if its own name must not reach a provider or a trace."""


def find_film(films: Mapping[str, Film], image_id: str) -> str:
    """Return the id as `films` spells it. No near id is offered: that is another patient's film."""
    wanted = image_key(image_id)
    found = [image_id] if image_id in films else [key for key in films if image_key(key) == wanted]
    if len(found) != 1:
        raise ToolError(f"There is no image with the id {image_id!r}.")
    return found[0]


def read_frontal(film: Film, image_id: str) -> Image.Image:
    """Read a film in 8-bit grey, as a viewer shows it. An unstated projection counts as frontal."""
    from cohortgate.formats.dicom.display import displayed
    from cohortgate.formats.dicom.files import opened
    from cohortgate.formats.dicom.greyscale import Window
    from cohortgate.formats.images.rendering import MAX_SIDE, in_true_shape, is_dicom, render

    if not film.path.is_file():
        raise ToolError(f"The image file of {image_id!r} is not in the corpus, so it cannot be examined.")
    views, modality, is_bytes = [film.projection or ""], "", False
    if is_dicom(film.path):
        with opened(film.path) as dataset:
            views.append(str(dataset.get("ViewPosition") or ""))
            modality = str(dataset.get("Modality") or "")
            is_bytes = _holds_plain_bytes(dataset)
    if modality not in _RADIOGRAPHS:
        raise ToolError(f"{image_id!r} has the modality {modality}. This tool reads radiographs only.")
    for view in views:
        if view.strip().lower() not in _FRONTAL | _UNSTATED:
            raise ToolError(f"{image_id!r} has the projection {view}. This tool reads frontal films only.")
    rendered = render(film.path)
    image = Image.open(io.BytesIO(rendered.png)).convert("L")
    if is_bytes and rendered.window == "automatic":
        # Stretched, it would score differently from the same pixels in a PNG.
        pixels, _, aspect = displayed(film.path, Window(centre=128, width=256))
        image = in_true_shape(pixels, aspect, max(MAX_SIDE, *pixels.shape))
    darkest, brightest = image.getextrema()
    if darkest == brightest:
        raise ToolError(f"The image {image_id!r} is blank.")
    return image


def _holds_plain_bytes(dataset: Any) -> bool:
    plain = {"PixelRepresentation": 0, "RescaleIntercept": 0, "RescaleSlope": 1, "ModalityLUTSequence": None}
    return dataset.get("BitsStored") == 8 and all(dataset.get(tag) in (None, plain[tag]) for tag in plain)
