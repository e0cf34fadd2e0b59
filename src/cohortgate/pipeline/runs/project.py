"""A project: the working folder, with `params.yaml` naming its runs and `conf/` describing their parts."""

import json
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any, Final, Literal

from pydantic import Field, field_validator

from cohortgate.core.errors import InputError, suggestion
from cohortgate.core.validation import Settings
from cohortgate.formats.documents import read_yaml
from cohortgate.formats.text import read_text

PARAMS = Path("params.yaml")
STAGES = Path("dvc.yaml")
CONF = Path("conf")
BASELINES = Path("baselines.json")
METRICS = Path("metrics")
STAGE_RUNS = Path("data/runs")
"""What `dvc repro` writes."""
OUTPUTS = Path("outputs")
"""What `cohortgate run` writes, so that a sweep never touches what DVC tracks."""
UNSENT = OUTPUTS / ".unsent"
"""The results that MLflow has yet to receive."""
TRAINING = Path("data/training")
DEMO_LOG = OUTPUTS / "demo.log"

RUN_ID = re.compile(r"[0-9a-f]{32}")
"""The id of an MLflow run."""

PROMOTED: Final = "promoted"
NONE: Final = "none"


class RunEntry(Settings):
    """One entry of `runs` in params.yaml."""

    task: str
    """The task, such as `segmentation`. Its default options are in `conf/eval/<task>.yaml`."""
    dataset: str
    """The name of a file in `conf/dataset/`, such as `lidc` for `lidc.yaml`."""
    model: str
    """The candidate, as the name of a file in `conf/model/`, such as `v2`."""
    eval: dict[str, Any] = Field(default_factory=dict)
    """The task's options for this run, such as `{tolerance_mm: 1.0}`."""
    baseline: str | None = None
    """What the candidate is compared with: another model such as `v1`, `promoted` for the latest promotion,
    or `none`, the default. With `none`, a run whose rules are all goals is judged against them."""
    baseline_eval: dict[str, Any] = Field(default_factory=dict)
    """The baseline's own prediction options, such as `{threshold: 0.4}`. It always takes the candidate's
    cohort and definition options."""
    rules: str | None = None
    """The name of a file in `conf/rules/`, such as `nodules`. Without it, or with `default`, the headline
    metrics are watched in every subgroup."""
    gate_on: Literal["shared"] | None = None
    """Set it to `shared` to judge the unchanged cases when the cohort has changed and the promoted baseline
    cannot be scored again."""
    pictures: int | None = Field(None, ge=0, le=50)
    """How many of the most broken cases the report draws, such as `6`, up to 50. The report then holds
    patients' pixels."""

    @field_validator("eval", "baseline_eval", mode="before")
    @classmethod
    def _blank_is_empty(cls, options: object) -> object:
        return {} if options is None else options


def read_runs() -> dict[str, RunEntry]:
    if not PARAMS.is_file() or not (CONF / "config.yaml").is_file():
        raise InputError(
            f"{Path.cwd()} is not a cohortgate project: it needs {PARAMS} and {CONF}/config.yaml. "
            "Change to the project's root, or use `cohortgate score`, which needs no project."
        )
    params = read_yaml(PARAMS)
    runs = params.get("runs") if isinstance(params, dict) else None
    if not isinstance(runs, dict) or not runs:
        raise InputError(
            f"{PARAMS} names no runs. Add `runs:` with an entry such as {{task: …, dataset: …, model: …}}."
        )
    for name in runs:
        if not re.fullmatch(r"\w[\w.-]*", str(name)):
            raise InputError(
                f"{PARAMS}: the run {name!r} names a folder and a stage, so it cannot have that name. Use "
                "letters, digits, _ and -."
            )
    _check_for_dvc(runs)
    return {str(name): RunEntry.parse(entry, source=f"{PARAMS}, run {name}") for name, entry in runs.items()}


def _check_for_dvc(names: Iterable[object]) -> None:
    """Refuse the names that would break the project's DVC stages. Without those, any name will do."""
    stages = read_text(STAGES) if STAGES.is_file() else ""
    for name in names:
        if isinstance(name, str) and "." in name and "runs.${key}" in stages:
            raise InputError(
                f"{PARAMS}: DVC cannot find the run {name}, as it splits names at a dot. "
                f"Rename it to {name.replace('.', '_')}."
            )
        if "${runs}" in stages and (written := _unless_text(name)):
            remedy = (
                f"Rename it to v{written.replace('.', '_')}."
                if "." in written
                else f'Write it as "{written}".'
            )
            raise InputError(
                f"{PARAMS}: DVC leaves out the run {written}, as it does not read that name as text. {remedy}"
            )


def _unless_text(name: object) -> str | None:
    """Return a run's name if DVC's parser takes it for a number, a date or the like, as it does 1e3."""
    if not isinstance(name, str):
        return json.dumps(name)
    if not name[0].isdigit() and not name.startswith("_"):
        return None
    from ruamel.yaml import YAML

    tree = YAML(typ="safe", pure=True).compose(read_text(PARAMS))
    keys = [key for section, runs in tree.value if section.value == "runs" for key, _ in runs.value]
    return name if any(key.value == name and not str(key.tag).endswith(":str") for key in keys) else None


def logs_baselines() -> bool:
    """Return whether params.yaml asks for each stage's baseline as an MLflow run of its own."""
    wanted = read_yaml(PARAMS).get("log_baselines", False)
    if not isinstance(wanted, bool):
        raise InputError(f"{PARAMS}: log_baselines is {wanted!r}. Set it to true or false.")
    return wanted


def read_run(name: str) -> RunEntry:
    runs = read_runs()
    if name not in runs:
        raise InputError(f"{PARAMS} has no run {name!r}. {suggestion(name, runs)}")
    return runs[name]
