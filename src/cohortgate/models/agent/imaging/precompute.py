"""Run the imaging tools on every film, and save their results."""

import tempfile
from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from cohortgate.core.errors import InputError
from cohortgate.execution.progress import track
from cohortgate.models.agent.imaging.films import Film
from cohortgate.models.agent.imaging.precomputed import Precomputed
from cohortgate.models.agent.imaging.settings import NetworkSettings
from cohortgate.models.agent.imaging.tools import ImageArguments, Imaging, MaskArguments
from cohortgate.models.agent.tool import ToolError


class Tally(NamedTuple):
    saved: Counter[str]
    """How many films have a result, by network."""
    failures: dict[str, str]
    """The first error of each film that lacks one."""


def precompute(
    films: Mapping[str, Film],
    classifier: NetworkSettings | None,
    segmenter: NetworkSettings | None,
    out: Path,
) -> Tally:
    """Save each film's scores, masks, overlay and ratio under `out`, over any that it holds for that film."""
    networks = {"classifier": classifier, "segmenter": segmenter}
    if not (roles := [role for role, network in networks.items() if network]):
        raise InputError(
            "There is nothing to precompute. Set `classifier` or `segmenter` in the agent's file."
        )
    saved, tally = Precomputed(out, networks), Tally(Counter(dict.fromkeys(roles, 0)), {})
    with tempfile.TemporaryDirectory() as work:
        imaging = Imaging(films, networks, Path(work))
        tools = {"classifier": imaging.classify, "segmenter": imaging.segment}
        for image_id in track(list(films), "Running the imaging tools"):
            for role in roles:
                try:
                    result = tools[role](ImageArguments(image_id=image_id))
                except ToolError as error:
                    tally.failures.setdefault(image_id, str(error))
                    continue
                if handle := result.get("mask_handle"):
                    try:
                        saved.save_ratio(handle, imaging.measure(MaskArguments(mask_handle=handle)))
                    except ToolError as error:
                        saved.save_ratio(handle, error)
                saved.save(role, films[image_id].path, result, imaging.work)
                tally.saved[role] += 1
    return tally
