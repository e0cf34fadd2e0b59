"""Measure how far the judge agrees with the pattern checks (Layer 0) and with physicians."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import correlation, fmean
from typing import NamedTuple

from cohortgate.core.errors import counted, listing
from cohortgate.core.validation import Lenient, Names
from cohortgate.formats.documents import read_yaml
from cohortgate.gate.verdict import Verdict
from cohortgate.stats.kappa import cohen_kappa
from cohortgate.tasks.vlm.analysis.physicians import PhysicianGrade, read_physician_grades
from cohortgate.tasks.vlm.analysis.runs import Benchmark, ModelGrades, fallback_notes, grouped
from cohortgate.tasks.vlm.graders import Grading
from cohortgate.tasks.vlm.grading import FAILING_CLASSES
from cohortgate.tasks.vlm.records import DIMENSIONS, Grade, JudgeResult, PatternResult

PASS = "PASS"


class CalibrationSet(Lenient):
    task_ids: Names


@dataclass(frozen=True)
class Limits:
    kappa: float
    agreement: float


class LabelPair(NamedTuple):
    """Two labels of one trial."""

    task: str
    judge: str
    other: str


@dataclass(frozen=True)
class GraderAgreement:
    pairs: int
    tasks: int
    kappa: float
    """Cohen's kappa over the failure classes and PASS. `agreement` is over the same labels."""
    agreement: float
    binary_kappa: float
    """Cohen's kappa over two labels: PASS, and any other."""
    binary_agreement: float
    drift: bool
    confusion_matrix: dict[str, dict[str, int]]
    """Counts by the other rater's label, then the judge's."""


@dataclass(frozen=True)
class Correlation:
    r: float
    pairs: int


@dataclass(frozen=True)
class Concordance:
    """The judge's agreement with one other rater, overall and by modality."""

    overall: GraderAgreement
    by_modality: dict[str, GraderAgreement]
    pearson: dict[str, Correlation]


@dataclass(frozen=True)
class Detection:
    """How well the judge finds the answers that physicians fail. A rate with no such pair is NaN."""

    sensitivity: float
    specificity: float
    both_fail: int
    only_physician_fails: int
    only_judge_fails: int
    both_pass: int


@dataclass(frozen=True)
class ModelCalibration:
    grading: Grading
    total_grades: int
    unscored: int
    truncated: int
    not_judged: int
    layer0: Concordance | None
    physicians: Concordance | None
    detection: Detection | None
    notes: list[str]


@dataclass(frozen=True)
class Calibration:
    verdict: Verdict
    """Fail is drift, and inconclusive is a comparison with no data."""
    limits: Limits
    models: dict[str, ModelCalibration]
    excluded: dict[str, str]
    notes: list[str]


def calibration(
    grades: Path,
    benchmark: Benchmark,
    limits: Limits,
    *,
    model: str | None = None,
    pool: bool = False,
    physicians: Path | None = None,
    calibration_set: Path | None = None,
) -> Calibration:
    systems = benchmark.systems(grades, model=model, pool=pool)
    notes = [*fallback_notes(systems), *benchmark.exclusion_notes()]
    names = sorted({grade.model for system in systems for grade in system.grades})
    run = systems[0].path.resolve().parent.name
    readings = read_physician_grades(physicians, names, run) if physicians else []
    if calibration_set:
        chosen = set(CalibrationSet.parse(read_yaml(calibration_set), source=str(calibration_set)).task_ids)
        notes.append(f"Only the {counted(len(chosen), 'task')} of the calibration set count.")
        if absent := sorted(chosen.difference(*(system.counts for system in systems))):
            notes.append(f"Of those, {len(absent):,} have no scored trial: {listing(absent)}.")
    else:
        chosen = set(benchmark.specs)
    judged = grouped((g for system in systems for g in system.grades if _is_judged(g)), lambda g: g.task_id)
    if unmatched := [
        reading.task_id
        for reading in readings
        if reading.task_id not in chosen or not any(map(reading.covers, judged.get(reading.task_id, [])))
    ]:
        notes.append(
            f"Left out {len(unmatched):,} of the physicians' {len(readings):,} grades, which match no judged "
            f"trial that counts: {listing(dict.fromkeys(unmatched))}."
        )
    modalities: dict[str, str] = {task: benchmark.specs[task].modality for task in chosen & judged.keys()}
    models = {system.name: _calibrate(system, chosen, readings, modalities, limits) for system in systems}
    if any(own.layer0 and own.layer0.overall.drift for own in models.values()) or any(
        own.physicians and own.physicians.overall.drift for own in models.values()
    ):
        verdict = Verdict.FAIL
    elif all(own.physicians if physicians else own.layer0 for own in models.values()):
        verdict = Verdict.PASS
    else:
        verdict = Verdict.INCONCLUSIVE
    return Calibration(verdict, limits, models, dict(benchmark.excluded), notes)


def _is_judged(grade: Grade) -> bool:
    return grade.status == "graded" and grade.detection_layer == 2 and grade.judge_result != JudgeResult()


def _calibrate(
    system: ModelGrades,
    chosen: set[str],
    readings: Sequence[PhysicianGrade],
    modalities: Mapping[str, str],
    limits: Limits,
) -> ModelCalibration:
    own = ModelGrades(system.name, system.path, [grade for grade in system.grades if grade.task_id in chosen])
    judged = [grade for grade in own.grades if _is_judged(grade)]
    screened = [
        LabelPair(grade.task_id, grade.judge_result.failure_class or PASS, _layer0_label(patterns))
        for grade in judged
        if (patterns := grade.pattern_result) and patterns.model_fields_set
    ]
    by_task = grouped(readings, lambda reading: reading.task_id)
    read = [(g, reading) for g in judged for reading in by_task.get(g.task_id, []) if reading.covers(g)]
    reviewed = [
        LabelPair(g.task_id, g.judge_result.failure_class or PASS, r.failure_class or PASS) for g, r in read
    ]
    notes = []
    if unscreened := len(judged) - len(screened):
        notes.append(
            f"No Layer 0 result for {counted(unscreened, 'judged trial')}. Layer 0 is the grade from the "
            "pattern checks alone."
        )
    if any(reading.trial is None for _, reading in read) and len(read) > len({id(r) for _, r in read}):
        notes.append("A physician's grade that names no trial is paired with every trial of its task.")
    for rater, pairs in (("Layer 0", screened), ("the physicians", reviewed)):
        if len({label for pair in pairs for label in (pair.judge, pair.other)}) == 1:
            notes.append(f"The judge and {rater} gave one label throughout, so a kappa of 1 shows nothing.")
    return ModelCalibration(
        grading=system.grading,
        total_grades=len(own.scored),
        unscored=own.unscored,
        truncated=own.truncated,
        not_judged=len(own.scored) - own.truncated - len(judged),
        layer0=_concordance(screened, {}, modalities, limits),
        physicians=_concordance(reviewed, _correlations(read), modalities, limits),
        detection=_detection(read) if read else None,
        notes=notes,
    )


def _detection(read: Sequence[tuple[Grade, PhysicianGrade]]) -> Detection:
    """Count who fails each answer. Where a physician gives no `passed`, both sides go by their class."""
    fails = Counter(
        (reading.failure_class in FAILING_CLASSES, grade.judge_result.failure_class in FAILING_CLASSES)
        if reading.passed is None
        else (not reading.passed, not grade.passed)
        for grade, reading in read
    )
    caught, missed, alarms, clear = (fails[one, other] for one in (True, False) for other in (True, False))
    return Detection(
        sensitivity=caught / (caught + missed) if caught + missed else math.nan,
        specificity=clear / (clear + alarms) if clear + alarms else math.nan,
        both_fail=caught,
        only_physician_fails=missed,
        only_judge_fails=alarms,
        both_pass=clear,
    )


def _layer0_label(patterns: PatternResult) -> str:
    return patterns.failure_class or (PASS if patterns.all_required_pass else "FAIL")


def _correlations(read: Sequence[tuple[Grade, PhysicianGrade]]) -> dict[str, Correlation]:
    scores = [(grade.judge_result.dimension_scores, reading.dimension_scores) for grade, reading in read]
    return {
        name: Correlation(pearson(*zip(*pairs, strict=True)), len(pairs))
        for name in DIMENSIONS
        if (pairs := [(one[name], other[name]) for one, other in scores if name in one and name in other])
    }


def pearson(first: Sequence[float], second: Sequence[float]) -> float:
    """Return Pearson's r, or NaN where either rater's scores never vary."""
    return correlation(first, second) if min(len(set(first)), len(set(second))) > 1 else math.nan


def _concordance(
    pairs: Sequence[LabelPair],
    correlations: dict[str, Correlation],
    modalities: Mapping[str, str],
    limits: Limits,
) -> Concordance | None:
    if not pairs:
        return None
    parts = grouped(pairs, lambda pair: modalities[pair.task])
    by_modality = {modality: _agreement(own, limits) for modality, own in parts.items()}
    return Concordance(_agreement(pairs, limits), by_modality, correlations)


def _agreement(pairs: Sequence[LabelPair], limits: Limits) -> GraderAgreement:
    tasks, judge, other = zip(*pairs, strict=True)
    binary = [[label == PASS for label in labels] for labels in (judge, other)]
    # Where both raters only ever give one label, RadSlice's kappa is 1.
    kappa, binary_kappa = (
        1.0 if math.isnan(value) else value for value in (cohen_kappa(judge, other), cohen_kappa(*binary))
    )
    cells = Counter(zip(other, judge, strict=True))
    share = fmean(pair.judge == pair.other for pair in pairs)
    labels = sorted({*judge, *other}, key=lambda label: (label != PASS, label))
    return GraderAgreement(
        pairs=len(pairs),
        tasks=len(set(tasks)),
        kappa=kappa,
        agreement=share,
        binary_kappa=binary_kappa,
        binary_agreement=fmean((pair.judge == PASS) == (pair.other == PASS) for pair in pairs),
        drift=kappa < limits.kappa or share < limits.agreement,
        confusion_matrix={row: {column: cells[row, column] for column in labels} for row in labels},
    )
