"""Several readers' label maps, as a panel: their files, their shared classes and their majority."""

import os
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain
from pathlib import Path

import numpy as np
import pandas as pd

from cohortgate.core.cohort import Cohort
from cohortgate.core.errors import InputError, counted, listing
from cohortgate.core.panel import (
    REFERENCE,
    Measured,
    Pairing,
    PanelRequest,
    among,
    joint_cohort,
    of_reference,
    paired_cases,
)
from cohortgate.execution.executor import Executor
from cohortgate.formats.case_files import expanded
from cohortgate.formats.reader_files import find_reader_files, refuse_shared_files, unread_cases
from cohortgate.formats.storage.atomic import replace_folder
from cohortgate.formats.volumes.label_map import LabelMap
from cohortgate.formats.volumes.layers import labels_in, union_of
from cohortgate.formats.volumes.nifti import write_nifti
from cohortgate.tasks.segmentation import measurement, palettes, plausibility, sources
from cohortgate.tasks.segmentation.case import CaseFiles
from cohortgate.tasks.segmentation.majority import RULE
from cohortgate.tasks.segmentation.naming import settle_names
from cohortgate.tasks.segmentation.options import SegmentationOptions
from cohortgate.tasks.segmentation.pair import Scorer
from cohortgate.tasks.segmentation.reader_case import ReaderCase, ReaderScorer, Scored


class SegmentationPanel:
    rule = RULE

    def __init__(self, request: PanelRequest[SegmentationOptions]) -> None:
        options = request.options
        if options.overlays:
            raise InputError("overlays= is not drawn for readers. Leave it out, or use it with `score`.")
        self._request = request
        self.cases = {
            name: sources.case_files(source, "path for each reader", options, find_reader_files)
            for name, source in request.readers.items()
        }
        own = [Cohort.of(files, str(request.readers[name])) for name, files in self.cases.items()]
        is_lone = all(os.path.isfile(expanded(str(source))) for source in request.readers.values())  # noqa: PTH113 (never raises)
        if is_lone:  # One file each is one case, whatever their names.
            own = own[:1]
            self.cases = {
                name: dict.fromkeys(own[0].cases, *files.values()) for name, files in self.cases.items()
            }
        self.cohort = joint_cohort(own).select(request.listed, options)
        if request.listed is None:
            seen = (unread_cases(str(source), sources.OTHER_SUFFIXES) for source in request.readers.values())
            self.cohort = sources.noting_unread(self.cohort, chain(*seen), self.cohort.cases, options)
        cases = self.cohort.cases
        self._model: sources.Files = {}
        if request.model is not None:
            self._model = sources.prediction_files(
                request.model, cases, options, find_reader_files, is_lone=is_lone
            )
        owners = {f"reader {name}": own for name, own in self.cases.items()}
        owners |= {"the model": self._model} if self._model else {}
        refuse_shared_files(
            {who: [file.path for file in chain(*own.values())] for who, own in owners.items()}
        )
        self._scans = sources.find_scans(options, cases if is_lone else [])
        readers = sources.named_side("the readers' files", self.cases.values(), cases, request.executor)
        self._is_named = bool(readers.structures)
        model = sources.named_side(str(request.model), [self._model], cases, request.executor)
        self._is_model_named = bool(model.structures)
        self._naming = naming = settle_names(options.with_labels_read(), readers, model)
        naming.options.canonical(naming.options.chosen_labels() or [])  # A misspelt class fails early.
        of_model = Scorer(naming.options, naming.reference, naming.prediction, namesakes=naming.namesakes)
        self._scorer = ReaderScorer(replace(of_model, options=of_reference(naming.options)), of_model)

    def measure(self, pairings: Sequence[Pairing]) -> Measured:
        request, cohort = self._request, among(self.cohort, paired_cases(pairings))
        if request.model is not None:
            cohort = cohort.match(self._model, request.options, source=str(request.model))
        work = {case: self._work(case, pairings) for case in cohort.cases}
        scored = request.executor.map(self._scorer.score, work, "Scoring readers", self._scorer.recipe)
        pictures = [swatches for own in scored.values() for swatches in own.swatches]
        palettes.refuse_disagreement(pictures, "reference")
        shared = self._shared_labels(scored)
        measurements = []
        for place, pairing in enumerate(pairings):
            scores = {case: scored[case].scores[place] for case in pairing.cohort.cases}
            is_model = pairing.reader is None
            if is_model and not (self._naming.options.labels and self._is_model_named):
                plausibility.refuse_disjoint_labels(scores, "the readers' majority", request.model)
            naming = (
                self._naming if is_model else replace(self._naming, options=self._scorer.of_reader.options)
            )
            measurements.append(measurement.measured(scores, naming, pairing.cohort, classes=shared))
        notes = measurement.grouped_notes({case: own.notes for case, own in scored.items()})
        return Measured(measurements, [*cohort.notes, *notes], [0] * len(pairings))

    def ratings(self) -> Mapping[str, pd.DataFrame]:
        """Return no ratings: a kappa over voxels would mostly measure how much background there is."""
        return {}

    def write_majority(self, path: Path) -> list[str]:
        with replace_folder(path) as draft:
            write, cases = partial(self._write, draft), {case: case for case in self.cohort.cases}
            # On this machine, since a worker that died would leave half a file in the folder.
            cropped = Executor(self._request.executor.jobs).map(write, cases, "Writing the majority")
        note = "The majority is cropped as the readers' files are. Pass images= for the whole scan."
        return measurement.grouped_notes({case: [note] * is_part for case, is_part in cropped.items()})

    def _readers(self, case: str) -> dict[str, CaseFiles]:
        return {name: self._scans.case(case, own[case]) for name, own in self.cases.items() if case in own}

    def _work(self, case: str, pairings: Sequence[Pairing]) -> ReaderCase:
        own = {
            place: (voters, reader)
            for place, (voters, reader, cohort, _) in enumerate(pairings)
            if case in cohort.table.index
        }
        return ReaderCase(self._readers(case), self._scans.case(case, (), self._model.get(case)), own)

    def _shared_labels(self, scored: Mapping[str, Scored]) -> list[int]:
        """Return the labels that a reference or two readers use, and refuse a reader who shares none."""
        used = {
            name: {label for own in scored.values() for label in own.labels.get(name, ())}
            - {self._naming.options.ignore_label or 0}
            for name in self.cases
        }
        users = Counter(label for labels in used.values() for label in labels)
        shared = {label for label, readers in users.items() if readers > 1}
        for name, labels in used.items():
            if labels and not labels & shared and (others := users.keys() - labels):
                raise InputError(
                    f"{self._request.readers[name]} has the labels {listing(sorted(labels))}, but the other "
                    f"readers have {listing(sorted(others))}: none in common. Translate them with "
                    "reference_map={from:to}."
                )
        return sorted((shared | used.get(REFERENCE, set())) or users)

    def _write(self, folder: Path, case: str) -> bool:
        """Write a case's majority, as a file for each structure if named. Return whether it is cropped."""
        reads, _ = self._scorer.read(self._readers(case))
        palettes.refuse_disagreement([own.segments.swatches for own in reads.values()], "reference")
        voted, options = self._scorer.majority(reads, list(reads)), self._naming.options
        if self._is_named:
            for label in {*labels_in(voted.layers), *(own for own in options.names if own > 0)}:
                name = "ignore" if label == options.ignore_label else options.names.get(label, str(label))
                if Path(name).name != name:
                    raise InputError(f"The structure {name!r} cannot name a file. Rename it with labels=.")
                _save(folder / case / f"{name}.nii.gz", union_of(voted.layers, [label]))
        elif len(voted.layers) > 1:
            raise InputError(
                f"{voted.path}: {counted(len(voted.layers), 'label')} of the majority overlap, which no "
                "label map can hold. Name each file's structure with {class} in the pattern."
            )
        else:
            _save(folder / f"{case}.nii.gz", voted.layers[0])
        return voted.segments.cropped


def _save(path: Path, label_map: LabelMap) -> None:
    values = label_map.voxels()
    write_nifti(path, values[..., 0] if label_map.grid.planar else values, np.array(label_map.grid.affine))
