"""Several readers' label tables."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from itertools import permutations
from os import PathLike
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from cohortgate.core.errors import InputError, counted
from cohortgate.core.panel import (
    Measured,
    Pairing,
    PanelRequest,
    among,
    joint_cohort,
    of_reference,
    paired_cases,
)
from cohortgate.core.task import Measurement
from cohortgate.formats.reader_files import write_reference_table
from cohortgate.tasks.findings import plausibility
from cohortgate.tasks.findings.agreement import Labels
from cohortgate.tasks.findings.label_table import Labelled, read_prediction, read_reference, unpack_lists
from cohortgate.tasks.findings.manifest import is_manifest
from cohortgate.tasks.findings.measurement import check_findings, chosen, measured
from cohortgate.tasks.findings.options import FindingsOptions


class _Vote(NamedTuple):
    labels: Labels
    tied: set[str]


class FindingsPanel:
    rule = (
        "A finding takes the status that most of its readers gave, and no label counts as an answer. "
        "Where answers tie, that finding of that case is left out for the reader and the model alike."
    )

    def __init__(self, request: PanelRequest[FindingsOptions]) -> None:
        options = request.options
        for source in (*request.readers.values(), request.model):
            if isinstance(source, str | PathLike) and is_manifest(Path(source)):
                raise InputError(f"{source} is a manifest. Give a label table for each reader and the model.")
        tables = {
            name: read_reference(source, options, request.listed) for name, source in request.readers.items()
        }
        cohort = joint_cohort([own for _, own in tables.values()]).select(request.listed, options)
        model = [] if request.model is None else [read_prediction(request.model, options)]
        read, self.cohort, options = unpack_lists(
            [*(own for own, _ in tables.values()), *model], cohort, options
        )
        sides = dict(zip(tables, read, strict=False))
        self._options, self._model = options, read[-1] if model else None
        self.cases = {name: chosen(own, self.cohort.cases, options.findings) for name, own in sides.items()}
        names = frozenset().union(*(own.names for own in sides.values()))
        self._names = options.findings or sorted(names)
        # A long table names only what its reader saw, so each table is checked against them all.
        is_wide = any(own.columns for own in sides.values())
        everyone = Labelled("the readers", {"": dict.fromkeys(names, "")}, names if is_wide else None)
        for own in [*sides.values(), *filter(None, [self._model])]:
            check_findings(everyone, own, self.cohort, options)
        for one, other in permutations(sides, 2):
            plausibility.refuse_disjoint(
                self.cases[one].values(), self.cases[other].values(), source=sides[other].source
            )

    def measure(self, pairings: Sequence[Pairing]) -> Measured:
        cohort, model = among(self.cohort, paired_cases(pairings)), {}
        if self._model:
            cohort = cohort.match(self._model.labels, self._options, source=self._model.source)
            model = chosen(self._model, cohort.cases, self._options.findings)
            labels = (own for cases in self.cases.values() for own in cases.values())
            plausibility.refuse_disjoint(labels, model.values(), source=self._model.source)
        measurements, ties = zip(*(self._measure(pairing, model) for pairing in pairings), strict=True)
        return Measured(measurements, cohort.notes, ties)

    def ratings(self) -> Mapping[str, pd.DataFrame]:
        return {
            finding: pd.DataFrame(
                {
                    name: {case: labels.get(finding, "") for case, labels in cases.items()}
                    for name, cases in self.cases.items()
                }
            )
            for finding in self._names
        }

    def write_majority(self, path: Path) -> list[str]:
        votes = [self._vote(case, self.cases) for case in self.cohort.cases]
        columns = {name: [vote.labels.get(name, "") for vote in votes] for name in self._names}
        write_reference_table(path, self.cohort, columns)
        ties = sum(len(vote.tied) for vote in votes)
        note = f"The majority has no label for {counted(ties, 'finding')} on which the readers tie."
        return [note] if ties else []

    def _measure(self, pairing: Pairing, model: Mapping[str, Labels]) -> tuple[Measurement, int]:
        votes = {case: self._vote(case, pairing.voters) for case in pairing.cohort.cases}
        own = model if pairing.reader is None else self.cases[pairing.reader]
        actual = {
            case: {name: status for name, status in own[case].items() if name not in vote.tied}
            for case, vote in votes.items()
            if case in own
        }
        expected = {case: vote.labels for case, vote in votes.items()}
        options = self._options if pairing.reader is None else of_reference(self._options)
        ties = sum(len(vote.tied) for vote in votes.values())
        return measured(pairing.cohort, expected, actual, options), ties

    def _vote(self, case: str, voters: Collection[str]) -> _Vote:
        answers = [self.cases[name][case] for name in voters if case in self.cases[name]]
        labels, tied = {}, set()
        for finding in {name for own in answers for name in own}:
            (status, most), *others = Counter(own.get(finding, "") for own in answers).most_common(2)
            if others and others[0][1] == most:
                tied.add(finding)
            elif status:
                labels[finding] = status
        return _Vote(labels, tied)
