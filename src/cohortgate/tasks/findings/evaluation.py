"""MedCheck's evaluation document. Its users keep these as baselines, so the layout must not change."""

import hashlib
import json
import logging
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from cohortgate.core.errors import counted, listing
from cohortgate.formats.storage.atomic import write_file
from cohortgate.formats.storage.ownership import check_not_an_input
from cohortgate.tasks.findings import plausibility
from cohortgate.tasks.findings.agreement import CAVEATS, Label, LabelMatch, total
from cohortgate.tasks.findings.manifest import ManifestCase, read_manifest, read_report
from cohortgate.tasks.findings.regressions import StoredEvaluation

SCHEMA_VERSION = 1
NO_BASELINE = "With no baseline, passed means only that the evaluation completed."
_LIMITATIONS = (
    *CAVEATS,
    "Labels must match exactly: no synonyms are applied and no model is called.",
    NO_BASELINE,
)


@dataclass(frozen=True)
class Evaluation:
    document: dict[str, Any]
    warnings: list[str]
    """Warnings that the document's fixed keys have no place for."""
    notes: list[str]
    """Notes on words that only one side uses."""
    inputs: list[Path]

    def save(self, path: Path) -> None:
        check_not_an_input(path, self.inputs)
        write_file(path, json.dumps(self.document, indent=2))


def evaluate_manifest(manifest: Path | str, baseline: Path | str | None = None) -> dict[str, Any]:
    """Compare each report with its expected labels, and the counts with those of an earlier evaluation.

    Bad input raises `InputError`, a `ValueError`. Single cases that got worse are logged as a warning.
    """
    evaluation = evaluate(Path(manifest), None if baseline is None else Path(baseline))
    for warning in evaluation.warnings:
        logging.getLogger("cohortgate").warning(warning)
    return evaluation.document


def evaluate(manifest: Path, baseline: Path | None) -> Evaluation:
    entries = read_manifest(manifest)
    expected, actual = [entry.expected for entry in entries], list(map(read_report, entries))
    agreements = list(map(LabelMatch.of, expected, actual))
    cases = list(map(_case, entries, agreements))
    groups: dict[str, list[LabelMatch]] = {}
    for entry, agreement in zip(entries, agreements, strict=True):
        groups.setdefault(entry.subgroup, []).append(agreement)
    document = {
        "schema_version": SCHEMA_VERSION,
        "cohort_fingerprint": _fingerprint(cases),
        "aggregate": _block(agreements),
        "cases": cases,
        "subgroups": {name: _block(groups[name]) for name in sorted(groups)},
        "limitations": list(_LIMITATIONS),
    }
    inputs = [manifest, *(entry.report for entry in entries)]
    regressions, warnings = [], [] if entries else [f"{manifest} has no cases, so nothing was evaluated."]
    if baseline is not None:
        stored = StoredEvaluation.read(baseline, like=document)
        regressions = stored.regressions(document)
        warnings += _case_warnings(stored.worse_cases(document), baseline)
        inputs.append(baseline)
    document |= {
        "baseline_compared": baseline is not None,
        "regressions": regressions,
        "passed": not regressions,
    }
    return Evaluation(document, warnings, plausibility.other_words(expected, actual), inputs)


def _case_warnings(worse: list[str] | None, baseline: Path) -> list[str]:
    if worse is None:
        return [f"{baseline} lacks the labels of its cases, so a loss in one may hide behind another's gain."]
    if not worse:
        return []
    return [
        f"{counted(len(worse), 'case')} lost a matching label or gained a wrong one: "
        f"{listing(worse, limit=50)}. Only totals decide `passed`, and gains elsewhere can cancel these."
    ]


def _case(entry: ManifestCase, agreement: LabelMatch) -> dict[str, Any]:
    return {
        "id": entry.id,
        "subgroup": entry.subgroup,
        "expected": _written(entry.expected.items()),
        "actual": _written([*agreement.matches, *agreement.unexpected]),
        **{kind: _written(labels) for kind, labels in agreement._asdict().items()},
        "exact_match": agreement.is_exact,
        "metrics": _block([agreement]),
    }


def _written(labels: Iterable[Label]) -> list[dict[str, str]]:
    return [{"name": name, "status": status} for name, status in sorted(labels)]


def _block(agreements: Sequence[LabelMatch]) -> dict[str, float | None]:
    counts, exact = total(agreements), sum(agreement.is_exact for agreement in agreements)
    return {
        **counts._asdict(),
        **{metric: _ratio(*fraction) for metric, fraction in counts.fractions.items()},
        "case_count": len(agreements),
        "exact_match_count": exact,
        "exact_match_rate": _ratio(exact, len(agreements)),
    }


def _ratio(numerator: int, denominator: int) -> float | None:
    return numerator / denominator if denominator else None


def _fingerprint(cases: list[dict[str, Any]]) -> str:
    """Return MedCheck's cohort fingerprint, which serialises otherwise than cohortgate's do."""
    cohort = [{key: case[key] for key in ("id", "subgroup", "expected")} for case in cases]
    return hashlib.sha256(json.dumps(cohort, sort_keys=True).encode()).hexdigest()
