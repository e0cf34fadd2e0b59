"""Question a segmentation result that is possible but absurd, and name the likely cause.

The scores alone decide whether anything looks wrong. Only then are a few cases read again, through the
executor and its cache, to try what would explain it. No number changes.
"""

import math
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from functools import partial
from statistics import fmean, median

import numpy as np

from cohortgate.core.errors import InputError, counted, listing
from cohortgate.execution.case_cache import CacheRecipe
from cohortgate.execution.executor import Executor
from cohortgate.formats.volumes.colours import colours_in
from cohortgate.tasks.segmentation import palettes
from cohortgate.tasks.segmentation.case import CaseFiles, inputs_of
from cohortgate.tasks.segmentation.explanations import (
    FAIR_DICE,
    FEWEST_VOXELS,
    LOW_DICE,
    Finding,
    findings_in,
)
from cohortgate.tasks.segmentation.measurement import labels_of
from cohortgate.tasks.segmentation.options import SegmentationOptions
from cohortgate.tasks.segmentation.pair import PairScore, Scorer
from cohortgate.tasks.segmentation.pairing import key_of, mean_dice, pairing_notes

_TRIED_FOR_A_CLASS, _TRIED_FAILURES, _MOST_TRIED = 4, 3, 12
_NEAR_PERFECT, _SAME_SHAPE = 0.9, 0.97
_LARGEST_SCAN_MM = 5000
_DESCRIPTION = "Checking low scores"

Group = list[tuple[str, Finding]]
"""The findings of one change, each with its case."""


def question(
    scores: Mapping[str, PairScore], cases: Mapping[str, CaseFiles], scorer: Scorer, executor: Executor
) -> list[str]:
    """Return a sentence for each likely mistake in the files or the options."""
    executor, inputs = replace(executor, on_reuse=None), partial(inputs_of, scorer.finder)

    def score_across(pairs: list[tuple[str, str]]) -> Mapping[str, PairScore]:
        work = {
            key_of(one, other): cases[one]._replace(prediction=cases[other].prediction)
            for one, other in pairs
        }
        recipe = CacheRecipe[CaseFiles, PairScore](PairScore, scorer.settings, inputs)
        return executor.map(scorer.score, work, _DESCRIPTION, recipe, skip_bad=True) if work else {}

    weak, failures = _weak_classes(scores), _failed_cases(scores)
    notes = []
    if work := {case: cases[case] for case in _cases_to_try(weak, failures)}:
        recipe = CacheRecipe[CaseFiles, list[Finding]](list[Finding], scorer.settings, inputs)
        found = executor.map(partial(findings_in, scorer), work, _DESCRIPTION, recipe, skip_bad=True)
        groups = _chosen(_credible(found, weak, failures))
        notes = _label_notes(groups, scorer) + [
            _placement_note(group, scores, scorer.options) for group in groups if group[0][1].kind != "label"
        ]
    references, predictions = zip(*(pair.swatches for pair in scores.values()), strict=True)
    return [
        *(notes or pairing_notes(scores, score_across)),
        *_cut_notes(scores, scorer),
        *_unit_notes(scores),
        *palettes.doubts(references, "reference"),
        *palettes.doubts(predictions, "prediction"),
    ]


def refuse_disjoint_labels(scores: Mapping[str, PairScore], reference: object, prediction: object) -> None:
    expected, predicted = labels_of(scores)
    if not (expected and predicted) or expected & predicted:
        return
    wanted, own = (sorted(label for label in side if label > 0) for side in (expected, predicted))
    remedy = "prediction_scale=N or prediction_map={from:to}, or with reference_scale or reference_map"
    for side, large, small in (("prediction", own, wanted), ("reference", wanted, own)):
        if large and small and large == [label * (scale := large[0] // small[0]) for label in small]:
            remedy = f"{side}_scale={scale}, or else with prediction_map={{from:to}} or reference_map"
    raise InputError(
        f"{prediction} has the labels {listing(own)}, but {reference} has {listing(wanted)}: none in common. "
        f"The two seem to number their structures differently. Renumber them with {remedy}."
    )


def _weak_classes(scores: Mapping[str, PairScore]) -> dict[int, list[str]]:
    """Return the classes whose Dice is low in most of the cases that predict anything, with those cases."""
    dice: dict[int, dict[str, float]] = defaultdict(dict)
    for case, pair in scores.items():
        if any(own.prediction_voxels for own in pair.classes.values()):
            for label, own in pair.classes.items():
                if label > 0 and own.reference_voxels >= FEWEST_VOXELS:
                    dice[label][case] = own.dice
    low = {label: [case for case in own if own[case] < LOW_DICE] for label, own in dice.items()}
    return {
        label: cases
        for label, cases in low.items()
        if 2 * len(cases) > len(dice[label])
        and any(_best_possible(scores[case], label) >= FAIR_DICE for case in cases)
    }


def _failed_cases(scores: Mapping[str, PairScore]) -> list[str]:
    """Return the cases that predict something but score low as a whole, the worst first."""
    dice = {
        case: mean_dice(pair)
        for case, pair in scores.items()
        if mean_dice(pair) < LOW_DICE
        and any(_best_possible(pair, label) >= _NEAR_PERFECT for label in pair.classes)
    }
    return sorted(dice, key=dice.__getitem__)


def _best_possible(pair: PairScore, label: int) -> float:
    """Return the best Dice that any label or placement could give a class, by the sizes alone."""
    sizes = [own.prediction_voxels for own in pair.classes.values() if own.prediction_voxels]
    sizes += [math.prod(pair.reference_grid.shape) - sizes[0]] if len(sizes) == 1 else []
    wanted = pair.classes[label].reference_voxels
    return max((2 * min(size, wanted) / (size + wanted) for size in sizes if size > 0), default=0)


def _cases_to_try(weak: Mapping[int, list[str]], failures: list[str]) -> list[str]:
    tried = dict.fromkeys(failures[:_TRIED_FAILURES])
    for cases in weak.values():
        fresh = [case for case in cases if case not in tried]
        tried |= dict.fromkeys(fresh[: max(0, _TRIED_FOR_A_CLASS - len(cases) + len(fresh))])
    return list(tried)[:_MOST_TRIED]


def _credible(
    found: Mapping[str, list[Finding]], weak: Mapping[int, list[str]], failures: Collection[str]
) -> list[Group]:
    """Group the findings by their change, and keep those that chance is unlikely to have made."""
    by_class: dict[tuple[str, str, int], Group] = defaultdict(list)
    for case, findings in found.items():
        for own in findings:
            by_class[own.kind, own.change, own.label].append((case, own))
    groups: dict[tuple[str, str], Group] = defaultdict(list)
    for (kind, change, label), group in by_class.items():
        group = _same_shift(group) if kind == "shift" else group
        tried = found.keys() & weak.get(label, ())
        is_usual = 2 * len(tried & {case for case, _ in group}) > len(tried)
        # A lone failure is mostly the model's own, so it takes a near-perfect explanation.
        groups[kind, change] += [
            (case, own)
            for case, own in group
            if is_usual or (kind != "shift" and case in failures and own.after >= _NEAR_PERFECT)
        ]
    # One case cannot show that a shift is regular, but the very same shape elsewhere is no chance.
    return [
        group
        for (kind, _), group in groups.items()
        if len(group) > (kind == "shift") or any(own.after >= _SAME_SHAPE for _, own in group)
    ]


def _same_shift(group: Group) -> Group:
    """Keep the findings that agree on the shift. Any stray blob matches its reference if moved onto it."""
    usual = np.median([own.shift for _, own in group], axis=0)
    slack = max(1.0, float(np.linalg.norm(usual)) / 4)
    return [(case, own) for case, own in group if np.linalg.norm(own.shift - usual) <= slack]


def _chosen(groups: list[Group]) -> list[Group]:
    """Explain each class of each case once: by the change that gains most, and the simplest of equals."""

    def worth(group: Group) -> float:
        first = group[0][1]
        steps = first.change.count("-") + 2 * (first.change.replace("-", "") != "[i,j,k]")
        simplicity = {"label": 1, "axes": 1 - steps / 100, "shift": 0.9}[first.kind]
        return simplicity * sum(own.after - own.before for _, own in group)

    # Swapped labels are one explanation, which competes as a whole with a flip that mends the same classes.
    relabelled = {(case, own.label) for group in groups for case, own in group if own.kind == "label"}
    groups = [
        group
        for group in groups
        if group[0][1].kind == "label" or any((case, own.label) not in relabelled for case, own in group)
    ]
    chosen = []
    while groups:
        chosen.append(best := max(groups, key=worth))
        done = {(case, own.label) for case, own in best}
        left = ([(case, own) for case, own in group if (case, own.label) not in done] for group in groups)
        groups = [rest for rest, group in zip(left, groups, strict=True) if 2 * len(rest) > len(group)]
    return chosen


def _label_notes(groups: Sequence[Group], scorer: Scorer) -> list[str]:
    found = [(case, own) for group in groups for case, own in group if own.kind == "label"]
    if not found:
        return []
    mapping = dict(sorted((int(own.change), own.label) for _, own in found))
    if 0 in mapping:
        return [
            f"The predicted masks look inverted: their background fits the reference {_gain(found)}. "
            f"If all are, {_remapping({0: mapping[0], mapping[0]: 0}, scorer.options)}."
        ]
    name = scorer.options.name
    pairs = listing(f"its {name(old)} fits the reference's {name(new)}" for old, new in mapping.items())
    remedy = _remapping(mapping, scorer.options)
    return [f"The prediction's labels look swapped or shifted: {pairs}, {_gain(found)}. If so, {remedy}."]


def _remapping(mapping: dict[int, int], options: SegmentationOptions) -> str:
    """Word the `prediction_map` that makes this change on top of the one in use."""
    # A colour becomes a number as it is read, and the map's numbers then apply to that.
    stated = {
        old: new if colours_in({old: new}) else mapping.get(new, new)
        for old, new in (options.prediction_map or {}).items()
    }
    option = ",".join(f"{old}:{new}" for old, new in (mapping | stated).items() if old != new)
    return f"pass 'prediction_map={{{option}}}'" if option else "leave out prediction_map"


def _placement_note(group: Group, scores: Mapping[str, PairScore], options: SegmentationOptions) -> str:
    first, labels = group[0][1], sorted({own.label for _, own in group})
    classes = f"{'class' if len(labels) == 1 else 'classes'} {listing(map(options.name, labels), limit=5)}"
    if first.kind == "shift":
        shift = ", ".join(f"{median(own.shift[axis] for _, own in group):g}" for axis in range(3))
        degrees = abs(median(own.degrees for _, own in group))
        turn = f" and turned by about {degrees:g} degrees" if degrees else ""
        return (
            f"The prediction of {classes} looks displaced by ({shift}) voxels{turn}: moved back, it fits "
            f"{_gain(group)}. Either side may be the one out of place: check its origin, and how it was "
            "cropped or registered."
        )
    others = [
        own.dice
        for case in {case for case, _ in group}
        for label, own in scores[case].classes.items()
        if label > 0 and label not in labels and own.reference_voxels
    ]
    if others and fmean(others) >= 0.8:
        remedy = "The other classes fit as they are, so check how this mask was saved."
    elif options.prediction_axes:
        remedy = "That is on top of prediction_axes, so try without it."
    else:
        remedy = f"If all the files are so, pass 'prediction_axes={first.change}'."
    return (
        f"The prediction of {classes} looks flipped or transposed: with the axes {first.change} it fits "
        f"{_gain(group)}. {remedy}"
    )


def _gain(group: Group) -> str:
    cases = list(dict.fromkeys(case for case, _ in group))
    before, after = fmean(own.before for _, own in group), fmean(own.after for _, own in group)
    return (
        f"with a Dice of about {after:.2f} instead of {before:.2f} in {counted(len(cases), 'case')} tried "
        f"({listing(cases, limit=4)})"
    )


def _cut_notes(scores: Mapping[str, PairScore], scorer: Scorer) -> list[str]:
    options, (expected, predicted) = scorer.options, labels_of(scores)
    cuts = [
        ("reference", "reference_cutoff", options.reference_cutoff, expected),
        ("prediction", "prediction_cutoff", options.prediction_cutoff, predicted),
        ("prediction", "prediction_scale", options.threshold and options.prediction_scale, predicted),
    ]
    return [
        f"Every {side} is empty with {option}={value:g}. If its files hold 0 and 1, leave that option out."
        for side, option, value, labels in cuts
        if value and not labels
    ]


def _unit_notes(scores: Mapping[str, PairScore]) -> list[str]:
    """Question references too large for a patient, or far finer than the cohort's others."""
    steps = {case: min(pair.reference_grid.spacing_mm[:2]) for case, pair in scores.items()}
    coarsest = max(steps.values())
    vast = [
        case
        for case, pair in scores.items()
        if steps[case] > 20 and pair.reference_grid.diagonal_mm > _LARGEST_SCAN_MM
    ]
    fine = [case for case, step in steps.items() if 300 * step < coarsest]
    if not (vast or fine):
        return []
    fault = (
        f"measure over 5 m: {listing(vast)}" if vast else f"are far finer than the others: {listing(fine)}"
    )
    return [
        f"These references {fault}. Their unit of length is likely not millimetres, and then their distances "
        "are wrong. State it in the header: xyzt_units in NIfTI, or `space units` in NRRD."
    ]
