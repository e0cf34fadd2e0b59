"""Score segmentations: pair them by case, measure each pair, and settle the cohort's classes."""

import json
from collections.abc import Mapping
from dataclasses import replace
from functools import partial

from cohortgate.core.task import Measurement, Request, Task
from cohortgate.core.views import ShowCase, ViewRequest
from cohortgate.execution.case_cache import CacheRecipe
from cohortgate.formats.volumes.mask_files import PALETTE_CORRECTION
from cohortgate.tasks.segmentation import overlays, palettes, plausibility
from cohortgate.tasks.segmentation.arrays import from_arrays
from cohortgate.tasks.segmentation.case import CaseFiles, HashingFinder, inputs_of
from cohortgate.tasks.segmentation.measurement import foreground_of, measured
from cohortgate.tasks.segmentation.naming import settle_names
from cohortgate.tasks.segmentation.options import SegmentationOptions
from cohortgate.tasks.segmentation.pair import PairScore, Scorer
from cohortgate.tasks.segmentation.readers import SegmentationPanel
from cohortgate.tasks.segmentation.sources import find_sources


def measure(request: Request[SegmentationOptions]) -> Measurement:
    finder = HashingFinder()
    sources = find_sources(request, finder)
    naming = settle_names(request.options.with_labels_read(), sources.reference, sources.prediction)
    options = naming.options
    options.canonical(options.chosen_labels() or [])  # A misspelt class fails before the long work.
    scorer = Scorer(options, naming.reference, naming.prediction, finder, namesakes=naming.namesakes)

    def scored(scorer: Scorer) -> dict[str, PairScore]:
        recipe = CacheRecipe[CaseFiles, PairScore](PairScore, scorer.settings, partial(inputs_of, finder))
        return request.executor.map(scorer.score, sources.cases, "Scoring volumes", recipe)

    scores = scored(scorer)
    by_colour = palettes.labels_by_colour(*zip(*(pair.swatches for pair in scores.values()), strict=True))
    if any(by_colour):
        scores = scored(scorer := replace(scorer, palettes=by_colour))
    if not (options.labels and sources.prediction.structures):  # Or else the names were checked.
        plausibility.refuse_disjoint_labels(scores, request.reference, request.prediction)
    found = measured(scores, naming, sources.cohort)
    names = {
        label: naming.extra.get(label) or options.name(label) for label in foreground_of(scores, options)
    }
    doubts = plausibility.question(scores, sources.cases, scorer, request.executor)
    return replace(
        found,
        notes=(*doubts, *palettes.reading_notes(by_colour), *found.notes),
        corrections=sorted({*found.corrections, *[PALETTE_CORRECTION] * any(by_colour)}),
        figures=(*found.figures, *overlays.worst_cases(scorer, sources.cases, scores, names)),
    )


def _model_in(files: Mapping[str, bytes]) -> str | None:
    """Return the recipe of a training run, which writes the hash of its settings into `summary.json`."""
    summary = json.loads(files["summary.json"])
    return f"recipe {summary['config_hash']}" if "config_hash" in summary else None


def _view(request: ViewRequest[SegmentationOptions]) -> ShowCase:
    from cohortgate.tasks.segmentation.view import Viewer

    return Viewer(request).show


TASK = Task(
    name="segmentation",
    version=1,
    options=SegmentationOptions,
    measure=measure,
    panel=SegmentationPanel,
    model_in=_model_in,
    view=_view,
    arrays=from_arrays,
)
