"""Look for the usual causes of an absurd result, and name the option that mends each. No number changes."""

from collections import Counter
from collections.abc import Iterator, Mapping

import numpy as np
import pandas as pd

from cohortgate.core.errors import counted, listing
from cohortgate.core.ordering import natural
from cohortgate.tasks.boxes.alignment import repeated_rows
from cohortgate.tasks.boxes.kernel import FALSE, HIT, IGNORED
from cohortgate.tasks.boxes.options import COCO_MOST_DETECTIONS, BoxOptions
from cohortgate.tasks.boxes.readings import Pairs, other_readings
from cohortgate.tasks.boxes.rows import BoxMatches
from cohortgate.tasks.boxes.sources.records import BOX, CENTRE, SIZE, Detections, Reference
from cohortgate.tasks.boxes.study import BoxStudy
from cohortgate.tasks.boxes.transforms import Transform

_FEW = 10


def doubts(
    study: BoxStudy,
    matches: Mapping[str, BoxMatches],
    reference: Reference,
    detections: Detections,
    options: BoxOptions,
) -> list[str]:
    """Return a sentence for each sign that the files were not read as they were meant."""
    transform = options.main_transform if options.main_transform in matches else next(iter(matches))
    boxes, found = study.boxes_under(transform), []
    if not len(boxes):
        return []
    if not Transform.named(transform).degrees:
        pairs = Pairs.of(study, boxes)
        readings = other_readings(pairs, study, boxes, reference, detections, options)
        found += _misplaced(pairs, readings, study, boxes) or _corners(study, boxes)
        found += _misnamed(pairs, study, boxes, detections)
    found += _repeats(study, boxes)
    found += _scores(boxes, matches[transform], options)
    if not reference.has_centres:
        found += _cap(boxes, options)
    return found


def _misplaced(
    pairs: Pairs, readings: Iterator[tuple[str, Pairs]], study: BoxStudy, boxes: pd.DataFrame
) -> list[str]:
    """Name the reading under which far more objects are found, if few are."""
    if (found := pairs.found()) > pairs.count / 2 or pairs.count < (1 if pairs.has_centres else 2):
        return []
    cause, most = max(((cause, own.found()) for cause, own in readings), key=lambda tried: tried[1])
    opening = f"The best detections fit {found:,} of {counted(pairs.count, 'sampled object')}"
    # Of some eighty readings, one will fit a few objects by chance.
    if most >= max(2 * found, found + 0.3 * pairs.count, found + min(3, pairs.count)):
        return [f"{opening}, but would fit {most:,} if {cause}."]
    if pairs.has_centres and found <= pairs.count / 20:
        signs = {
            "reference": study.objects[CENTRE].to_numpy() < 0,
            "prediction": boxes[CENTRE].to_numpy() < 0,
        }
        for side, other in (("prediction", "reference"), ("reference", "prediction")):
            if not signs[side].any() and signs[other].any(axis=1).mean() > 0.5:
                return [
                    f"{opening}. No coordinate of the {side} is negative, and the {other}'s are, so they may "
                    "be voxel indices against millimetres. Convert them with each scan's origin and spacing."
                ]
    if found <= pairs.count / 100 and pairs.count >= _FEW:
        return [f"{opening}. Check that both files are of the same images, in the same units and axes."]
    return []


def _corners(study: BoxStudy, boxes: pd.DataFrame) -> list[str]:
    """Find corners that were read as sizes. On both sides at once, that flatters every overlap."""
    notes = []
    for side, table in (("reference", study.objects), ("prediction", boxes)):
        if "z" not in table and len(table) >= _FEW:
            x, y, w, h = (table[name].to_numpy() for name in BOX)
            width, height = (1.05 * study.images[name].to_numpy()[table["image"]] for name in SIZE)
            outside = (x + w > width) | (y + h > height)
            if outside.mean() > 0.2 and ((x < w) & (y < h) & (w <= width) & (h <= height)).all():
                notes.append(
                    f"Of the {side}'s {len(table):,} boxes, {outside.sum():,} reach outside their image, and "
                    f"none would if their numbers were two corners. Pass {side}_format=xyxy."
                )
    return notes


def _misnamed(pairs: Pairs, study: BoxStudy, boxes: pd.DataFrame, detections: Detections) -> list[str]:
    """Find classes whose boxes lie on the objects of another class."""
    fitting = pairs.fitting()
    fits = pd.DataFrame(
        {
            "row": pairs.object_rows[fitting],
            "meant": study.objects["class"].to_numpy()[pairs.object_rows[fitting]],
            "named": boxes["class"].to_numpy()[pairs.box_rows[fitting]],
        }
    )
    # An object counts once: with a box of its own class if one fits, and else with the best.
    fits = fits.iloc[np.argsort(fits["meant"] != fits["named"], kind="stable")].drop_duplicates("row")
    votes = Counter(zip(fits["named"], fits["meant"], strict=True))
    meant = {named: own for (named, own), _ in reversed(votes.most_common())}
    right = int((fits["meant"] == fits["named"]).sum())
    wrong = {named: own for named, own in meant.items() if named != own}
    if right >= len(fits) / 2:  # Only a plain swap stands out from a detector's own confusions.
        sure = {a: b for a, b in wrong.items() if votes[a, b] >= max(3, 4 * votes[a, a])}
        wrong = {a: b for a, b in sure.items() if sure.get(b) == a}
    if not wrong:
        return []
    taken = listing((f"{named!r} lies on {own!r}" for named, own in sorted(wrong.items())), limit=3)
    return [
        f"Boxes fit {counted(len(fits), 'sampled object')}, but only {right:,} with the right class: "
        f"{taken}. {_renaming(wrong, detections.written)}"
    ]


def _renaming(wrong: Mapping[str, str], written: Mapping[str, str]) -> str:
    if not all(map(str.isdecimal, written)):
        return "If the prediction's names are swapped, correct them."
    labels = {number: wrong.get(written[number], written[number]) for number in sorted(written, key=natural)}
    shifts = "If its numbers are all off by one, as Ultralytics' can be, class_offset=-1 or 1 mends that."
    if len(labels) > _FEW or len(set(labels.values())) < len(labels):
        return f"If the prediction numbers its classes otherwise, name them with prediction_labels=. {shifts}"
    named = ",".join(f"{number}:{name}" for number, name in labels.items())
    return f'If the prediction numbers its classes otherwise, pass "prediction_labels={{{named}}}". {shifts}'


def _scores(boxes: pd.DataFrame, matches: BoxMatches, options: BoxOptions) -> Iterator[str]:
    low, high = boxes["score"].min(), boxes["score"].max()
    if low == high and len(boxes) > 1:
        yield (
            f"Every detection has the score {low:g}, or none, so there is no ranking: AP and FROC rest on "
            "one operating point. Save the detector's scores, as Ultralytics does with save_conf=True."
        )
    elif high > 1.001 and low >= options.threshold == BoxOptions().threshold:
        yield (
            f"The scores run from {low:g} to {high:g}, so the threshold of {options.threshold:g} keeps every "
            "detection. Check that they are scores, and give threshold= on their scale."
        )
    outcomes, scores = matches.outcomes[:, -1], matches.marks["score"].to_numpy()
    hits, falses = scores[outcomes == HIT], np.sort(scores[outcomes == FALSE])
    if pairs := len(hits) * len(falses):
        above = (len(falses) - np.searchsorted(falses, hits, side="right")).sum() / pairs
        chance = np.sqrt((len(hits) + len(falses) + 1) / (12 * pairs))  # Mann and Whitney's standard error.
        if above > max(0.75, 0.5 + 3 * chance):
            remedy = "Leave out" if options.reverse_scores else "If lower means surer, pass"
            yield (
                f"The scores seem to run backwards: a false detection outscores a hit {above:.0%} of the "
                f"time. {remedy} reverse_scores=true."
            )


def _repeats(study: BoxStudy, boxes: pd.DataFrame) -> Iterator[str]:
    for side, table in (("reference", study.objects[study.objects["kind"] < IGNORED]), ("prediction", boxes)):
        # The quick test of one number spares the slow one of all.
        alike = np.count_nonzero(
            np.diff(np.sort(table["x"].to_numpy() + 1e4 * table["image"].to_numpy())) == 0
        )
        if alike > len(table) / 20 < (repeats := repeated_rows(table).sum()):
            yield (
                f"Of the {side}'s {len(table):,} rows, {repeats:,} are exact repeats, as when Ultralytics' "
                "save_txt appends to an earlier run's files. Pass drop_repeats=true to keep one of each."
            )


def _cap(boxes: pd.DataFrame, options: BoxOptions) -> Iterator[str]:
    cap, image = options.max_detections or COCO_MOST_DETECTIONS, boxes["image"].to_numpy()
    counts = boxes[(np.bincount(image) > cap)[image]].groupby(["image", "label"]).size()
    if len(over := counts[counts > cap]):
        dropped, images = int((over - cap).sum()), over.index.get_level_values("image").nunique()
        yield (
            f"AP keeps the best {cap:,} boxes of an image and class, and this cap dropped {dropped:,} in "
            f"{counted(images, 'image')}. Pass max_detections={counts.max()} to keep them all."
        )
