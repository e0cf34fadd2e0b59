"""Grade two models' saved answers with the same judges, and put them through the gate."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import pandas as pd

from cohortgate.core.errors import InputError, NothingScoredError, listing, suggestion
from cohortgate.core.observations import axes_of
from cohortgate.core.task import Source
from cohortgate.execution.executor import Executor
from cohortgate.formats.storage.atomic import write_file
from cohortgate.gate.comparable import Named
from cohortgate.gate.rules import read_rules
from cohortgate.results.comparison import Comparison, check_comparison_folder
from cohortgate.results.result import RESULT_FILE, Result, check_bundle_folder
from cohortgate.results.scoring import score_with
from cohortgate.tasks.vlm import commands, grading
from cohortgate.tasks.vlm.options import VlmOptions
from cohortgate.tasks.vlm.panel import panel_grades
from cohortgate.tasks.vlm.records import GRADES_FILE, Transcript, jsonl_text, read_trials
from cohortgate.tasks.vlm.selection import AXES

VERDICT_FOLDER = "verdict"


@dataclass(frozen=True)
class Answers:
    """One model's transcripts, as one side of a comparison."""

    role: str
    path: Path
    model: str
    lines: list[Transcript]

    @classmethod
    def read(cls, role: str, given: Path, model: str | None) -> Self:
        path = commands.transcripts_file(given)
        lines = read_trials(path, Transcript)
        models = sorted({line.model for line in lines})
        if model is None and len(models) > 1:
            raise InputError(f"{path} holds several models: {listing(models)}. Choose with --{role}-model.")
        if model is not None and model not in models:
            raise InputError(f"{path} has no model {model!r}. {suggestion(model, models)}")
        model = model or models[0]
        return cls(role, path, model, [line for line in lines if line.model == model])

    @property
    def tasks(self) -> set[str]:
        return {line.task_id for line in self.lines}


def compare_regraded(
    folder: Path,
    sides: tuple[Answers, Answers],
    judges: Sequence[object],
    out: Path,
    *,
    cohort: Path | None,
    rules: Path | None,
    on_shared: bool,
    options: Mapping[str, Any],
) -> Comparison:
    """Write both bundles and the verdict into `out`. Several judges are a panel.

    Without a cohort table or a matrix, the cohort is the tasks that were answered.
    """
    parsed_rules, panel = read_rules(rules), _judges(judges, sides, options)
    check_comparison_folder(out / VERDICT_FOLDER)
    for side in sides:
        check_bundle_folder(out / side.role)
        if (out / side.role).resolve() in [own.path.parent.resolve() for own in sides]:
            raise InputError(f"{out / side.role} holds the answers and their grades. Name another --out.")
        if cohort is None:
            _refuse_losing_cohort(side.path.parent)
    is_selected = cohort is not None or "matrix" in options
    if not (is_selected or on_shared) and (odd := sides[0].tasks ^ sides[1].tasks):
        raise InputError(
            f"Only one of the two models has answered {listing(sorted(odd))}. "
            "Pass --on shared to compare the tasks that both have."
        )
    named = []
    for side in sides:
        cases = cohort if is_selected else pd.DataFrame({"case": sorted(side.tasks)})
        result = _graded(folder, side, panel, out / "grades" / side.role, cases, options)
        result.save(out / side.role)
        named.append(Named(str(out / side.role), result))
    comparison = Comparison.of(named[:1], named[1:], parsed_rules, on_shared=on_shared)
    comparison.save(out / VERDICT_FOLDER)
    return comparison


def _judges(judges: Sequence[object], sides: Sequence[Answers], options: Mapping[str, Any]) -> dict[str, Any]:
    """Return the judges by id, having refused those that may not grade either side."""
    if taken := [key for key in ("judge", "model") if key in options]:
        raise InputError(f"{taken[0]}= cannot apply. Use --judge, --baseline-model and --candidate-model.")
    found = {}
    for judge in judges:
        parsed = VlmOptions.parse({**options, "judge": judge}, source=commands.SOURCE)
        assert parsed.judge
        grading.refuse_own_vendor([line for side in sides for line in side.lines], parsed)
        if parsed.judge.model_id in found:
            raise InputError(f"The judge {parsed.judge.model_id} is given twice. Give each judge once.")
        found[parsed.judge.model_id] = judge
    return found


def _refuse_losing_cohort(bundle: Path) -> None:
    """Refuse to drop the patients or subgroups that a bundle was scored with, which would ease the gate."""
    if (bundle / RESULT_FILE).is_file():
        cases = Result.load(bundle).case_table
        if cases["patient"].nunique() < len(cases) or set(axes_of(cases)) - set(AXES):
            raise InputError(
                f"{bundle} has patients or subgroups from a cohort table. Give it with --cohort."
            )


def _graded(
    folder: Path,
    side: Answers,
    judges: Mapping[str, object],
    out: Path,
    cohort: Source | None,
    options: Mapping[str, Any],
) -> Result:
    results, grades = [], []
    for name, place in commands.model_folders(out, list(judges)).items():
        own = {**options, "judge": judges[name]}
        graded = commands.grade_models(folder, side.path, [side.model], place, cohort, own)[side.model]
        if isinstance(graded.result, NothingScoredError):
            raise graded.result
        results.append(graded.result)
        grades.append(graded.grades)
    if len(results) == 1:
        return results[0]
    commands.earlier_grades(out)  # It refuses a file that is not ours to replace.
    write_file(out / GRADES_FILE, jsonl_text(panel_grades(grades)))
    return score_with("vlm", folder, out / GRADES_FILE, cohort, {**options, "model": side.model}, Executor(1))
