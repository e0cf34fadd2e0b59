"""The report labeller against the MeSH codes that Open-i's coders gave the Indiana reports.

    python -m benchmarks.labeller DATA development|held-out|held-out-whole

DATA holds agent/indiana/indiana_reports.csv and reports/open_i_generated.csv. The second file's 590
reports are held out; the rules were developed on the others. That file gives one text for each
report, and held-out-whole takes the same reports' findings and impression from the first.
"""

import argparse
import sys
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy import stats

from cohortgate.clinical_text.chest import NO_FINDING, SUPPORT_DEVICES
from cohortgate.clinical_text.labeller import Labeller
from cohortgate.formats.tables import read_table

CODES = {
    "cardiomegaly": {"Cardiomegaly", "Cardiac Shadow"},
    "lung opacity": {"Opacity", "Infiltrate", "Airspace Disease"},
    "lung lesion": {"Nodule", "Mass"},
    "edema": {"Pulmonary Edema", "Heart Failure"},
    "consolidation": {"Consolidation"},
    "pneumonia": {"Pneumonia"},
    "atelectasis": {"Pulmonary Atelectasis"},
    "pneumothorax": {"Pneumothorax", "Hydropneumothorax", "Hemopneumothorax"},
    "pleural effusion": {"Pleural Effusion", "Hydropneumothorax"},
    "pleural other": {"Thickening"},
    "fracture": {"Fractures, Bone"},
    SUPPORT_DEVICES: {
        "Catheters, Indwelling",
        "Tube, Inserted",
        "Implanted Medical Device",
        "Medical Device",
        "Stents",
    },
}
"""No code means an enlarged cardiomediastinum, so that finding is not measured."""
FINDINGS = [*CODES, NO_FINDING]


class Report(NamedTuple):
    text: str
    coded: set[str]


def _coded(problems: str) -> set[str]:
    codes = {code.strip() for code in problems.split(";")}
    found = {finding for finding, own in CODES.items() if own & codes}
    return found | {NO_FINDING} if found <= {SUPPORT_DEVICES} else found


def reports(data: Path, part: str) -> list[Report]:
    """Return the held-out reports, or the coded reports with text that are not among them."""
    held = read_table(data / "reports/open_i_generated.csv", required=["uid"], what="report table")
    if part == "held-out":
        return list(map(Report, held.text("reference"), map(_coded, held.text("problems"))))
    table = read_table(data / "agent/indiana/indiana_reports.csv", required=["uid"], what="report table")
    held_out = set(held.text("uid"))
    rows = zip(*map(table.text, ["uid", "findings", "impression", "Problems"]), strict=True)
    return [
        Report(f"{findings}\n{impression}", _coded(problems))
        for uid, findings, impression, problems in rows
        if (uid in held_out) == (part == "held-out-whole") and (findings or impression)
        if problems != "No Indexing"
    ]


def positives(labels: Mapping[str, str]) -> set[str]:
    """Return what is asserted or doubted: a code does not say how sure the report was."""
    return {finding for finding, label in labels.items() if label != "denied"}


def _share(hits: int, total: int) -> str:
    if not total:
        return "undefined"
    low, high = stats.binomtest(hits, total).proportion_ci(method="wilson")
    return f"{hits}/{total}, {hits / total:.2f} ({low:.2f}-{high:.2f})"


def _row(name: str, coded: np.ndarray, found: np.ndarray) -> str:
    hits, sizes = (coded & found).sum(axis=1), coded.sum(axis=1) + found.sum(axis=1)
    draws = np.random.default_rng(0).integers(len(hits), size=(2000, len(hits)))
    with np.errstate(invalid="ignore"):
        low, high = np.nanpercentile(2 * hits[draws].sum(axis=1) / sizes[draws].sum(axis=1), [2.5, 97.5])
    recall, precision = _share(hits.sum(), coded.sum()), _share(hits.sum(), found.sum())
    interval = f"{low:.2f}-{high:.2f}" if low < high else "too few for an interval"
    return f"| {name} | {recall} | {precision} | {2 * hits.sum() / sizes.sum():.3f} ({interval}) |"


def accuracy_table(cohort: Sequence[Report], labelled: Sequence[set[str]]) -> str:
    """Return recall and precision with Wilson intervals, and F1 with a bootstrap over reports."""
    coded = np.array([[finding in report.coded for finding in FINDINGS] for report in cohort])
    found = np.array([[finding in own for finding in FINDINGS] for own in labelled])
    rows = [_row(name, coded[:, [index]], found[:, [index]]) for index, name in enumerate(FINDINGS)]
    pooled = _row("All but no finding", coded[:, :-1], found[:, :-1])
    return "\n".join(["| Finding | Recall | Precision | F1 |", "|---|---|---|---|", *rows, pooled])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("part", choices=["development", "held-out", "held-out-whole"])
    arguments = parser.parse_args()
    cohort, labeller = reports(arguments.data, arguments.part), Labeller()
    wall, cpu = time.perf_counter(), time.process_time()
    labels = [labeller.label(report.text) for report in cohort]
    wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    asserted = [{finding for finding in own if own[finding] == "asserted"} for own in labels]
    sys.stdout.write(f"Asserted or doubted:\n{accuracy_table(cohort, list(map(positives, labels)))}\n")
    sys.stdout.write(f"Asserted only:\n{accuracy_table(cohort, asserted)}\n")
    sys.stdout.write(f"{len(cohort)} reports in {wall:.2f} s, {cpu:.2f} s of CPU\n")


if __name__ == "__main__":
    main()
