"""Show one case: read its files as scoring did, and say which of them have gone or changed since."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from functools import cached_property

from cohortgate.core.errors import InputError
from cohortgate.core.views import REFERENCE, CaseView, ViewRequest, Volume
from cohortgate.execution.executor import Executor
from cohortgate.formats.case_files import is_one_case
from cohortgate.formats.volumes.label_map import LabelMap
from cohortgate.formats.volumes.layers import union_of
from cohortgate.formats.volumes.mask_files import PALETTE_CORRECTION
from cohortgate.formats.volumes.scans import Scan, read_scan, read_series
from cohortgate.formats.volumes.segment_files import ReadSettings, series_of
from cohortgate.tasks.segmentation import palettes
from cohortgate.tasks.segmentation.alignment import CaseSide
from cohortgate.tasks.segmentation.case import CaseFiles, HashingFinder
from cohortgate.tasks.segmentation.display import Display
from cohortgate.tasks.segmentation.facts import Bundle, chosen_class, size_facts
from cohortgate.tasks.segmentation.figures import in_words
from cohortgate.tasks.segmentation.focus import largest_error
from cohortgate.tasks.segmentation.naming import settle_names
from cohortgate.tasks.segmentation.options import SegmentationOptions
from cohortgate.tasks.segmentation.pair import Scorer
from cohortgate.tasks.segmentation.relabel import name_key
from cohortgate.tasks.segmentation.sources import (
    Files,
    Scans,
    case_files,
    find_scans,
    named_side,
    prediction_files,
)

_DISTANCES = ("hd95", "hd")
_CHANGED = "has changed since it was scored, so what is drawn is not what the figures describe"


class Viewer:
    """Shows the cases of some results. Folders are listed once, when pixels are first wanted."""

    def __init__(self, request: ViewRequest[SegmentationOptions]) -> None:
        self._request, self._finder = request, HashingFinder()
        self._bundles = [Bundle(side) for side in request.sides]
        self._options = request.sides[-1].options
        self._scorers: dict[Bundle, tuple[Scorer, Files]] = {}

    def show(self, case: str, metric: str, pixels: bool) -> CaseView:
        bundles = [own for own in self._bundles if own.side.case(case)]
        if not bundles:
            raise InputError(f"These results have no case {case!r}. Choose one from their list.")
        name = chosen_class(bundles, case, metric)
        facts = size_facts(bundles, case, name)
        if not pixels:
            return CaseView(facts=facts)
        warnings: list[str] = []
        try:
            volume = self._volume(bundles, case, metric, name, warnings.append)
        except InputError as error:
            return CaseView(facts=facts, warnings=(*warnings, f"Nothing can be drawn. {error}"))
        return CaseView(volume, facts=facts, warnings=tuple(warnings))

    def _volume(
        self, bundles: Sequence[Bundle], case: str, metric: str, name: str | None, warn: Callable[[str], None]
    ) -> Volume:
        if case not in self._references:
            raise InputError(f"{self._request.reference} no longer has the reference of {case}. Restore it.")
        files = self._scans.case(case, self._references[case])
        with ThreadPoolExecutor(1) as pool:  # Inflating the scan takes longer than all the rest.
            pending = pool.submit(self._scan, case, files)
            scorer = self._scorer(bundles[-1])[0]
            reference = scorer.read_reference(files)
            if scorer.hash_of(reference) != bundles[-1].side.case(case)["reference_hash"]:
                warn(f"The reference, {reference.path}, {_CHANGED}.")
            labels = _labels(bundles[-1], scorer, name)
            masks = {REFERENCE: union_of(reference.layers, labels)}
            for bundle in bundles:
                try:
                    masks |= self._mask(bundle, case, name, files, reference, warn)
                except InputError as error:
                    warn(f"The {bundle.side.name} is not drawn. {error}")
            shown = Display.of(masks, reference.segments)
            shown = shown.focused(
                largest_error(shown.volume, by_distance=metric.partition("/")[0] in _DISTANCES)
            )
        try:
            if scan := pending.result():
                shown = shown.with_scan(scan, files.images)
        except InputError as error:
            warn(f"The scan is not drawn. {error}")
        return replace(shown.volume, measured=scorer.has_spacing(reference), label=in_words(name or ""))

    def _mask(
        self,
        bundle: Bundle,
        case: str,
        name: str | None,
        files: CaseFiles,
        reference: CaseSide,
        warn: Callable[[str], None],
    ) -> dict[str, LabelMap]:
        side, (scorer, predictions) = bundle.side, self._scorer(bundle)
        if bundle.is_predicted(case):
            if case not in predictions:
                raise InputError(f"Its prediction of {case} is no longer where it was scored. Restore it.")
            files = files._replace(prediction=predictions[case])
        prediction = scorer.read_prediction(files, reference)
        if files.prediction and scorer.hash_of(prediction) != side.case(case)["prediction_hash"]:
            warn(f"The {side.name}, {prediction.path}, {_CHANGED}.")
        aligned = scorer.prepared(reference, prediction)
        labels = _labels(bundle, scorer, name)
        # The reference comes again, since only now has it lost what is ignored.
        return {
            REFERENCE: union_of(aligned.reference, labels),
            side.name: union_of(aligned.prediction, labels),
        }

    def _scan(self, case: str, files: CaseFiles) -> Scan | None:
        """Read a case's scan, or return None if none was named and its reference leads to none."""
        reading = ReadSettings(images=files.images, archive=files.archive, finder=self._finder)
        if files.images and files.images.is_file():
            return read_scan(files.images)
        if series := series_of(files.reference[0].path, reading):
            return read_series(series)
        if files.images:
            return read_scan(files.images, self._finder)
        if self._request.images:
            raise InputError(f"{self._request.images} has no scan named for {case}. Check --images.")
        if self._options.images:
            raise InputError(f"{self._options.images} is not where it was. Name the scans with --images.")
        return None

    @cached_property
    def _references(self) -> Files:
        if self._request.reference is None:
            raise InputError(
                "The reference is not where it was scored. Restore it, or give review its --reference."
            )
        return case_files(self._request.reference, "reference", self._options)

    @cached_property
    def _scans(self) -> Scans:
        options = self._options.model_copy(update={"images": self._request.images})
        with suppress(InputError):  # Each case says that it has no scan.
            return find_scans(options, list(self._references) if self._is_lone else [])
        return Scans({}, None)

    @property
    def _is_lone(self) -> bool:
        return is_one_case(str(self._request.reference))

    def _scorer(self, bundle: Bundle) -> tuple[Scorer, Files]:
        """Return a side's scorer and predictions. Names and palettes are settled over all cases."""
        if bundle in self._scorers:
            return self._scorers[bundle]
        side, cases, executor = bundle.side, bundle.side.result.case_table["case"].tolist(), Executor()
        predictions: Files = {}
        with suppress(InputError):  # Each case says that its prediction is gone.
            predictions = prediction_files(
                side.prediction, self._references, side.options, is_lone=self._is_lone
            )
        named = (
            named_side(str(self._request.reference), [self._references], cases, executor),
            named_side(str(side.prediction), [predictions], cases, executor),
        )
        try:
            naming = settle_names(side.options, *named)
        except InputError:  # Labels that scoring took from the files are refused where a user's would be.
            naming = settle_names(side.options.model_copy(update={"labels": None}), *named)
        # The stored options name the reference's structures, but not those that only the prediction has.
        extra = {name_key(name): label for name, label in bundle.labels.items() if label > 0}
        predicted = replace(naming.prediction, names=extra | dict(naming.prediction.names))
        scorer = Scorer(naming.options, naming.reference, predicted, self._finder, namesakes=naming.namesakes)
        if PALETTE_CORRECTION in (side.result.summary.corrections or ()):
            work = {
                case: self._scans.case(case, self._references[case], predictions.get(case))
                for case in cases
                if case in self._references
            }
            if found := executor.map(scorer.score, work, "Reading palettes", skip_bad=True):
                swatches = zip(*(pair.swatches for pair in found.values()), strict=True)
                scorer = replace(scorer, palettes=palettes.labels_by_colour(*swatches))
        return self._scorers.setdefault(bundle, (scorer, predictions))


def _labels(bundle: Bundle, scorer: Scorer, name: str | None) -> list[int]:
    """Return the labels that make up a class on one side, which may not know it at all."""
    label = bundle.labels.get(name or "")
    return [] if label is None else scorer.regions.get(label, [label])
