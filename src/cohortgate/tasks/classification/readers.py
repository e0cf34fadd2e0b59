"""Several readers' decisions or ratings. A model has an AUROC only beside readers who have one."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from cohortgate.core.cohort import Cohort
from cohortgate.core.errors import InputError, counted, listing
from cohortgate.core.ordering import natural
from cohortgate.core.panel import (
    REFERENCE,
    Measured,
    Pairing,
    PanelRequest,
    ScoredFinding,
    among,
    joint_cohort,
    of_reference,
    paired_cases,
)
from cohortgate.core.task import Measurement
from cohortgate.formats.reader_files import write_reference_table
from cohortgate.formats.tables.label_lists import CORRECTION
from cohortgate.stats.sums import Floats
from cohortgate.stats.threshold_curves import Sweep
from cohortgate.tasks.classification import metrics
from cohortgate.tasks.classification.decisions import ScoreKind, by_highest_score, by_threshold
from cohortgate.tasks.classification.derived import derived_declarations
from cohortgate.tasks.classification.figures import figures
from cohortgate.tasks.classification.locked import by_locked_thresholds
from cohortgate.tasks.classification.options import ClassificationOptions
from cohortgate.tasks.classification.scope import refuse_findings_as_axes, unpack_lists
from cohortgate.tasks.classification.sheet import UNCERTAIN, Sheet, read_sheet
from cohortgate.tasks.classification.sides import (
    MatchedValues,
    ValueMatrix,
    read_sides,
)
from cohortgate.tasks.classification.study import ClassificationStudy, Mask, resolve_labels

_MOST_CLASSES = 50
"""A reader's column with more values than this holds scores, unless the user lists the classes."""


class _Answers(NamedTuple):
    """The decisions of one reader, or of the model."""

    decisions: ValueMatrix
    options: ClassificationOptions
    incomplete: Collection[str] = ()
    notes: Sequence[str] = ()
    scores: ValueMatrix | None = None
    """What the decisions were made from, if anything."""


class ClassificationPanel:
    rule = (
        "A label is the answer that most of its readers gave. Where answers tie, that label is left out for "
        "the reader and the model alike."
    )

    def __init__(self, request: PanelRequest[ClassificationOptions]) -> None:
        options = request.options
        _refuse_options(request)
        self._positive_from = request.positive_from
        rated = set() if request.positive_from is None else request.readers.keys() - {REFERENCE}
        sheets = {
            name: read_sheet(own, options, what="prediction" if name in rated else "reference")
            for name, own in request.readers.items()
        }
        model = None
        if request.model is not None:
            model = read_sheet(request.model, options, what="prediction", model=options.model)
        unpacked = unpack_lists(list(sheets.values()), model, options)
        sheets = dict(zip(sheets, unpacked.references, strict=True))
        first, model, options = unpacked.references[0], unpacked.prediction, unpacked.options
        cohorts = [own.cohort(options, request.listed) for own in sheets.values()]
        self.cohort = joint_cohort(cohorts).select(request.listed, options)
        if unpacked.had_list:
            self.cohort = replace(self.cohort, corrections=(*self.cohort.corrections, CORRECTION))
        self.cases = {name: own.cases for name, own in sheets.items()}
        self._columns = options.findings or first.names
        labelling = {name: own for name, own in sheets.items() if name not in rated}
        if REFERENCE in sheets and not options.classes:
            _refuse_ratings(first, labelling.values(), self._columns)
        options = options.model_copy(
            update={"classes": options.classes or _classes(labelling.values(), self._columns, options)}
        )
        sides = {name: read_sides(own, first, options) for name, own in labelling.items()}
        own = next(iter(sides.values()))
        self._names, self._exclusive = own.reference.names, own.exclusive
        if rated and own.exclusive:
            raise InputError(
                f"{first.source} gives each case one class, but ratings need a reference of 1 and 0. "
                "Leave out --positive-from, or give a column of labels for each finding."
            )
        if not own.exclusive:
            refuse_findings_as_axes(self._names, self.cohort.axes, options)
        self._options, self._model = options, None
        if model is not None:
            self._model = read_sides(first, model.renamed_to(self._columns), options).prediction
        self._notes: list[str] = []
        self._labels = {name: self._resolved(name, own.reference) for name, own in sides.items()}
        self._ratings = {name: read_sides(first, sheets[name], options).prediction for name in sorted(rated)}
        self._labels |= {name: self._called(name, own) for name, own in self._ratings.items()}

    def measure(self, pairings: Sequence[Pairing]) -> Measured:
        cohort, notes = among(self.cohort, paired_cases(pairings)), list(self._notes)
        options = self._options.resolved(
            **({"findings": None, "classes": self._names} if self._exclusive else {"findings": self._names})
        )
        model = None
        if self._model:
            model = self._decide(self._model, cohort, options)
            notes += model.notes

        measurements, ties = [], []
        for voters, reader, own, answered_by in pairings:
            # Where a reader gave no answer, neither they nor the model in their place is scored.
            blank = np.isnan([self._labels[name].of(own.cases) for name in answered_by]).any(axis=0)
            votes = np.where(blank, np.nan, self._vote(voters, own.cases))
            ties.append(self._count(votes == UNCERTAIN))
            side = model if model and not reader else self._answers(str(reader), options)
            measurements.append(self._measured(own, votes, side))
        scores = model.scores if model and REFERENCE in self._labels else None
        return Measured(measurements, notes, ties, scored=self._scored(scores) if scores else {})

    def ratings(self) -> Mapping[str, pd.DataFrame]:
        def table(codes: Mapping[str, Floats]) -> pd.DataFrame:
            return pd.DataFrame(codes, index=pd.Index(self.cohort.cases, dtype=object))

        labels = {name: side.values for name, side in self._labels.items()}
        if self._exclusive:
            places = np.arange(len(self._names), dtype=np.float64)
            heading = self._columns[0] if len(self._columns) == 1 else "class"
            return {heading: table({name: (own * places).sum(axis=1) for name, own in labels.items()})}
        return {
            finding: table({name: own[:, column] for name, own in labels.items()})
            for column, finding in enumerate(self._names)
        }

    def write_majority(self, path: Path) -> list[str]:
        votes = self._vote(self._labels, self.cohort.cases)
        cells = np.where(np.isnan(votes), "", np.nan_to_num(votes).astype(int).astype(str)).astype(object)
        columns = dict(zip(self._names, cells.T.tolist(), strict=True))
        if self._exclusive and len(self._columns) == 1:
            classes = np.array(self._names, object)[(votes == 1).argmax(axis=1)]
            columns = {self._columns[0]: np.where((votes == 1).any(axis=1), classes, cells[:, 0]).tolist()}
        write_reference_table(path, self.cohort, columns)
        ties = self._count(votes == UNCERTAIN)
        note = f"The readers tie on {counted(ties, 'label')}, written as -1. Score it with uncertain=."
        return [note] if ties else []

    def _resolved(self, reader: str, side: ValueMatrix) -> ValueMatrix:
        """Return a reader's labels for the cohort, with NaN where they gave no answer."""
        read = set(side.cases)
        cases = [case for case in self.cohort.cases if case in read]
        labels, notes = resolve_labels(side, cases, self._options, exclusive=self._exclusive)
        self._notes += [f"Reader {reader}: {note}" for note in notes]
        own = ValueMatrix(side.source, cases, side.names, labels)
        return ValueMatrix(side.source, self.cohort.cases, side.names, own.of(self.cohort.cases))

    def _called(self, reader: str, ratings: ValueMatrix) -> ValueMatrix:
        """Return the labels that a reader's ratings amount to."""
        assert self._positive_from is not None
        values = ratings.of(self.cohort.cases)
        labels = np.where(np.isnan(values), np.nan, values >= self._positive_from)
        if blanks := int(np.isnan(ratings.values).sum()):
            self._notes.append(f"Reader {reader}: Left out {counted(blanks, 'blank rating')}.")
        if (labels == 1).any() != (labels == 0).any():
            self._notes.append(
                f"Reader {reader}: Every rating is on one side of {self._positive_from:g}. Check "
                "--positive-from."
            )
        return ValueMatrix(ratings.source, self.cohort.cases, self._names, labels)

    def _answers(self, reader: str, options: ClassificationOptions) -> _Answers:
        own = of_reference(options)
        if reader in self._ratings:
            own = own.resolved(threshold=self._positive_from)
        return _Answers(self._labels[reader], own, scores=self._ratings.get(reader))

    def _scored(self, model: ValueMatrix) -> dict[str, ScoredFinding]:
        labels = {name: own.of(model.cases) for name, own in self._labels.items()}
        found = {}
        for at, name in enumerate(self._names):
            table = pd.DataFrame({reader: own[:, at] for reader, own in labels.items()}, model.cases)
            scores, truth = model.values[:, at], labels[REFERENCE][:, at]
            known = ~np.isnan(truth)
            positive, curve = truth[known] == 1, np.empty((0, 2))
            if positive.any() and not positive.all():
                curve = Sweep(scores[known], positive, np.flatnonzero(known)).roc()
            found[name] = ScoredFinding(pd.Series(scores, model.cases), table, curve)
        return found

    def _vote(self, voters: Collection[str], cases: list[str]) -> Floats:
        """Return the majority's labels: 1, 0, -1 for a tie, and NaN where nobody answered."""
        answers = np.array([self._labels[name].of(cases) for name in voters])
        yes, no = (answers == 1).sum(axis=0), (answers == 0).sum(axis=0)
        if self._exclusive:
            won = yes == yes.max(axis=1, keepdims=True)
            tied = won.sum(axis=1, keepdims=True) > 1
        else:
            won, tied = yes > no, yes == no
        return np.where(yes + no == 0, np.nan, np.where(tied, UNCERTAIN, won))

    def _count(self, cells: Mask) -> int:
        return int((cells.any(axis=1) if self._exclusive else cells).sum())

    def _decide(self, model: ValueMatrix, cohort: Cohort, options: ClassificationOptions) -> _Answers:
        # The model must answer everything, so its gaps are sought against a reference that has none.
        full = ValueMatrix(
            "the readers", cohort.cases, self._names, np.zeros((len(cohort.cases), len(self._names)))
        )
        sides, score_kind = MatchedValues(full, model, full, self._exclusive), ScoreKind.of(model)
        study = ClassificationStudy.of(sides, cohort, self._options)
        if self._exclusive:
            decisions = by_highest_score(study, score_kind, self._options)
        elif (locked := self._options.thresholds_from) is not None:
            decisions = by_locked_thresholds(study, model, score_kind, locked, options.model)
        else:
            decisions = by_threshold(study, model, score_kind, self._options.threshold)
        notes = [*study.cohort.notes, *decisions.notes]
        if self._exclusive and score_kind is ScoreKind.SCORES:
            study = study.as_log_probabilities()
        scores = None
        if score_kind is not ScoreKind.DECISIONS:
            scores = ValueMatrix(model.source, cohort.cases, self._names, study.scores)
            if not self._ratings:
                notes.append("The model is compared by its decisions, as readers have no AUROC.")
        called = ValueMatrix(model.source, cohort.cases, self._names, decisions.called.astype(np.float64))
        options = options.resolved(threshold=decisions.threshold)
        return _Answers(called, options, study.incomplete, notes, scores)

    def _measured(self, cohort: Cohort, votes: Floats, side: _Answers) -> Measurement:
        ranked = side.scores if self._ratings else None
        answers, options, incomplete = ranked or side.decisions, side.options, set(side.incomplete)
        cases, kind = cohort.cases, ScoreKind.SCORES if ranked else ScoreKind.DECISIONS
        scores = np.nan_to_num(answers.of(cases), nan=-np.inf, neginf=-np.inf)
        study = ClassificationStudy(cohort, self._names, votes == 1, votes == 0, scores, incomplete)
        called = side.decisions.of(cases) == 1
        declarations = metrics.declarations(self._names, kind)
        declarations |= derived_declarations(self._names, kind, options, exclusive=self._exclusive)
        return Measurement(
            options=options,
            cohort=cohort,
            declarations=declarations,
            may_be_undefined=declarations.keys(),
            rows=metrics.observations(study, called, kind),
            rankings=metrics.rankings(study) if ranked else None,
            reference_hashes=ValueMatrix("the majority", cases, self._names, votes).hashes(cases),
            prediction_hashes=answers.hashes([case for case in cases if case not in incomplete]),
            figures=figures(study, called, kind, exclusive=self._exclusive),
        )


def _refuse_options(request: PanelRequest[ClassificationOptions]) -> None:
    """Refuse the options that need more than readers give."""
    options = request.options
    if options.tunes:
        first = "Let" if REFERENCE in request.readers else "Write one with --majority, let"
        raise InputError(
            f"{options.threshold_source} needs one reference, of patients outside this study. {first} "
            "`score` choose the thresholds, and pass its result here with thresholds_from=."
        )
    if asked := [name for name in ("calibration", "net_benefit") if getattr(options, name)]:
        raise InputError(
            f"Readers give no probabilities, so there is no {listing(asked)} to compare. Leave that out, and "
            "ask `score` for the model's."
        )
    of_curves = ("average_precision", "at_specificity", "at_sensitivity")
    if request.positive_from is None and (asked := [name for name in of_curves if getattr(options, name)]):
        raise InputError(
            f"Readers who give decisions have no curve, so there is no {listing(asked)} to compare. Leave "
            "that out, or give their ratings with --reference and --positive-from."
        )


def _refuse_ratings(reference: Sheet, sheets: Collection[Sheet], columns: Sequence[str]) -> None:
    """Refuse ratings beside a reference of labels, where they would be taken for classes."""
    for column in columns:
        if column in reference.cells and reference.cells[column].labels is not None:
            for own in sheets:
                if column in own.cells and own.cells[column].labels is None:
                    raise InputError(
                        f"{own.source}: {column!r} holds more than labels (1, 0, -1 or blank). If these "
                        "are ratings, name the lowest positive one, as in --positive-from 3."
                    )


def _classes(
    sheets: Collection[Sheet], columns: Sequence[str], options: ClassificationOptions
) -> list[str] | None:
    """Return the classes that any reader used, or None unless they have one column of class names."""
    having = [own for own in sheets if len(columns) == 1 and columns[0] in own.cells]
    if all(own.cells[columns[0]].labels is not None for own in having):
        return None
    used = [set(own.classes(columns[0])) - {"", str(UNCERTAIN)} for own in having]
    for sheet, own in zip(having, used, strict=True):
        others = set().union(*(other for other in used if other is not own))
        if len(own) > _MOST_CLASSES or (others and own.isdisjoint(others)):
            raise InputError(
                f"{sheet.source}: {columns[0]!r} holds {listing(sorted(own), limit=3)}, which are neither "
                "labels (1, 0, -1 or blank) nor the other readers' classes. Give decisions, spelled alike."
            )
        if len(own) > 1:
            read_sides(sheet, sheet, options)  # Refuses what `score` would, such as a slip among labels.
    return sorted(set().union(*used), key=natural)
