"""Compare an evaluation document with a stored one, by MedCheck's strict rule on counts."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from cohortgate.core.errors import InputError
from cohortgate.tasks.findings.manifest import read_document

_SIGN_OF_BETTER = {"true_positives": 1, "false_positives": -1, "false_negatives": -1, "exact_match_count": 1}
_REMEDY = "Give a file that `evaluate` wrote."


@dataclass(frozen=True)
class StoredEvaluation:
    """A baseline of the same cohort, with valid counts in every scope."""

    content: dict[str, Any]

    @classmethod
    def read(cls, path: Path, *, like: Mapping[str, Any]) -> Self:
        try:
            content = read_document(path)
        except InputError as error:
            raise InputError(f"Baseline {error}") from None
        if not isinstance(content, dict):
            raise InputError(f"Baseline {path} must be an object that evaluates the same cases. {_REMEDY}")
        version = content.get("schema_version")
        if (
            isinstance(version, bool)
            or version != like["schema_version"]
            or "cohort_fingerprint" not in content
        ):
            raise InputError(
                f"Baseline {path} must have schema_version {like['schema_version']} and the "
                f"cohort_fingerprint of the same cases. {_REMEDY}"
            )
        if content["cohort_fingerprint"] != like["cohort_fingerprint"]:
            raise InputError(
                f"Baseline {path} does not have the same cases, subgroups and expected labels as the "
                "manifest. Evaluate the old reports again with the present labels."
            )
        if not isinstance(content.get("subgroups"), dict):
            raise InputError(f"Baseline {path}: `subgroups` must be an object. {_REMEDY}")
        blocks = _scopes(content)
        for scope in _scopes(like):
            if not isinstance(blocks.get(scope), dict):
                raise InputError(f"Baseline {path} has no counts for {scope}. {_REMEDY}")
            for metric in _SIGN_OF_BETTER:
                count = blocks[scope].get(metric)
                if type(count) is not int or count < 0:
                    raise InputError(
                        f"Baseline {path}: {metric} of {scope} must be a non-negative integer. {_REMEDY}"
                    )
        return cls(content)

    def regressions(self, current: Mapping[str, Any]) -> list[dict[str, Any]]:
        before = _scopes(self.content)
        return [
            {"scope": scope, "metric": metric, "baseline": before[scope][metric], "current": block[metric]}
            for scope, block in _scopes(current).items()
            for metric, sign in _SIGN_OF_BETTER.items()
            if sign * (block[metric] - before[scope][metric]) < 0
        ]

    def worse_cases(self, current: Mapping[str, Any]) -> list[str] | None:
        """Return the cases with a newly missing or unexpected finding, or None if that is unknown."""
        try:
            before = {case["id"]: _wrong_findings(case) for case in self.content["cases"]}
            return [case["id"] for case in current["cases"] if _wrong_findings(case) - before[case["id"]]]
        except (KeyError, TypeError):
            return None  # MedCheck never reads a baseline's cases, so people may have trimmed them.


def _scopes(document: Mapping[str, Any]) -> dict[str, Any]:
    subgroups = {f"subgroup:{name}": block for name, block in document["subgroups"].items()}
    return {"aggregate": document.get("aggregate"), **subgroups}


def _wrong_findings(case: Mapping[str, Any]) -> set[tuple[str, str]]:
    return {(kind, label["name"]) for kind in ("unexpected", "missing") for label in case[kind]}
