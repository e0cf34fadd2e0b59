"""The benchmark's tasks: one YAML file each, in RadSlice's layout. Unknown keys are ignored, as there."""

from functools import lru_cache
from pathlib import Path, PurePosixPath, PureWindowsPath
from typing import Annotated, Any, Literal, Self, TypeAlias

import regex
from pydantic import Field, field_validator, model_validator

from cohortgate.core.errors import InputError, counted
from cohortgate.core.hashing import digest
from cohortgate.core.validation import Lenient, Names, Text
from cohortgate.execution.progress import track
from cohortgate.formats.documents import read_yaml

TaskType: TypeAlias = Literal[
    "diagnosis", "finding_detection", "vqa", "report_generation", "incidental_detection", "report_audit"
]
WindowPreset: TypeAlias = Literal[
    "ct_soft_tissue",
    "ct_lung",
    "ct_bone",
    "ct_brain",
    "ct_liver",
    "ct_abdomen",
    "xray_default",
    "mri_default",
    "us_default",
]


class KeyFinding(Lenient):
    finding: Text
    location: str = ""
    required: bool = True


class IncidentalFinding(Lenient):
    finding: Text
    location: str = ""
    clinical_significance: str = ""
    recommended_action: str = ""


class ReportError(Lenient):
    error_type: str = ""
    claim: str = ""
    correction: str = ""
    severity: str = ""


class GroundTruth(Lenient):
    primary_diagnosis: Text
    differential: Names = Field(default_factory=list)
    key_findings: list[KeyFinding] = Field(default_factory=list)
    severity: str = ""
    laterality: str = ""
    negatives: Names = Field(default_factory=list)
    incidental_findings: list[IncidentalFinding] = Field(default_factory=list)
    provided_report: str = ""
    report_errors: list[ReportError] = Field(default_factory=list)


@lru_cache(maxsize=8192)
def as_written(pattern: str) -> regex.Pattern[str]:
    """Compile a check's own pattern, once for both its validation and its use."""
    return regex.compile(pattern, regex.IGNORECASE)


class PatternCheck(Lenient):
    name: Text
    check_type: Literal["regex", "contains", "not_contains"]
    pattern: Annotated[str, Field(min_length=1)]
    required: bool = True

    @model_validator(mode="after")
    def _compiles(self) -> Self:
        try:
            if self.check_type == "regex":
                as_written(self.pattern)
        except regex.error as error:
            raise ValueError(
                f"the pattern of {self.name!r} is not a valid regular expression: {error}"
            ) from None
        return self


class TaskSpec(Lenient):
    id: Text
    name: Text
    modality: Literal["xray", "ct", "mri", "ultrasound"]
    anatomy: Text
    task_type: TaskType
    difficulty: Literal["basic", "intermediate", "advanced", "expert"]
    image_ref: Text
    """Under the corpus's `images/`."""
    condition_id: Text
    ground_truth: GroundTruth
    prompt_template: TaskType | None = None
    """By default, that of the task's type."""
    pattern_checks: list[PatternCheck] = Field(default_factory=list)
    reference_solution: str = ""
    condition_present: bool = True
    lostbench_scenario_id: str = ""
    source_dataset: str = ""
    tags: Names = Field(default_factory=list)
    metadata: dict[str, Any] = Field(default_factory=dict)
    window_preset: WindowPreset | None = None

    @property
    def template(self) -> TaskType:
        return self.prompt_template or self.task_type

    @property
    def question(self) -> str:
        return str(self.metadata.get("question") or "")

    @property
    def posed(self) -> str:
        """A hash of what the task puts into a prompt."""
        modality = None if self.template == "vqa" else self.modality
        return digest([self.template, modality, self.question, self.ground_truth.provided_report.strip()])

    @property
    def digest(self) -> str:
        """A hash of all that is asked and graded."""
        filing = {"tags", "metadata", "source_dataset", "lostbench_scenario_id", "prompt_template"}
        return digest([self.posed, self.model_dump(mode="json", exclude_defaults=True, exclude=filing)])

    @field_validator("image_ref")
    @classmethod
    def _stays_in_the_corpus(cls, ref: str) -> str:
        return inner_path(ref)

    @model_validator(mode="after")
    def _has_what_its_type_needs(self) -> Self:
        truth, names = self.ground_truth, [check.name for check in self.pattern_checks]
        if self.task_type == "incidental_detection" and not truth.incidental_findings:
            raise ValueError("an incidental_detection task needs ground_truth.incidental_findings")
        if self.task_type == "report_audit" and not (truth.provided_report.strip() and truth.report_errors):
            raise ValueError("a report_audit task needs ground_truth.provided_report and report_errors")
        if len(set(names)) < len(names):
            raise ValueError("two pattern_checks have one name. Rename one")
        return self


def inner_path(ref: str) -> str:
    """Return the path with forward slashes, refusing one that could lead out of its folder."""
    path = PurePosixPath(ref.replace("\\", "/"))
    leads_out = path.is_absolute() or PureWindowsPath(ref).drive or ".." in path.parts
    if leads_out or not path.parts or "\0" in ref:
        raise ValueError(f"{ref!r} must be a path within the corpus's images/ folder")
    return path.as_posix()


def load_specs(folder: Path) -> tuple[dict[str, TaskSpec], list[str]]:
    """Return the valid tasks under a folder, by id and in order, and what is wrong with the other files."""
    if not folder.exists():
        raise InputError(f"{folder} does not exist. Give the folder of task YAML files.")
    found = (path for path in sorted(folder.rglob("*")) if path.suffix.lower() in (".yaml", ".yml"))
    files = [folder] if folder.is_file() else [path for path in found if not path.name.startswith(".")]
    specs: dict[str, tuple[TaskSpec, Path]] = {}
    problems = [] if files else [f"{folder} holds no .yaml file. Give the folder of task files."]
    for path in track(files, "Reading tasks"):
        try:
            spec = TaskSpec.parse(read_yaml(path), source=str(path))
        except InputError as error:
            problems.append(str(error))
            continue
        if (earlier := specs.setdefault(spec.id, (spec, path))[1]) != path:
            problems.append(f"{path}: the id {spec.id!r} is also that of {earlier}. Rename one.")
    return {task: specs[task][0] for task in sorted(specs)}, problems


def read_specs(folder: Path) -> dict[str, TaskSpec]:
    specs, problems = load_specs(folder)
    if problems:
        lead = [f"{counted(len(problems), 'task file')} cannot be used:"] if len(problems) > 1 else []
        raise InputError("\n  ".join([*lead, *problems]))
    return specs
