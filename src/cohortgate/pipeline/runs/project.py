"""A project: the working folder, with `params.yaml` naming its runs and `conf/` describing their parts."""

import re
from pathlib import Path
from typing import Any, Final, Literal

from pydantic import Field, field_validator

from cohortgate.core.errors import InputError, suggestion
from cohortgate.core.validation import Settings
from cohortgate.formats.documents import read_yaml

PARAMS = Path("params.yaml")
CONF = Path("conf")
BASELINES = Path("baselines.json")
METRICS = Path("metrics")
STAGE_RUNS = Path("data/runs")
"""What `dvc repro` writes."""
OUTPUTS = Path("outputs")
"""What `cohortgate run` writes, so that a sweep never touches what DVC tracks."""
DEMO_LOG = OUTPUTS / "demo.log"

RUN_ID = re.compile(r"[0-9a-f]{32}")
"""The id of an MLflow run."""

PROMOTED: Final = "promoted"
NONE: Final = "none"


class RunEntry(Settings):
    """One entry of `runs` in params.yaml."""

    task: str
    dataset: str
    model: str
    eval: dict[str, Any] = Field(default_factory=dict)
    baseline: str | None = None
    baseline_eval: dict[str, Any] = Field(default_factory=dict)
    rules: str | None = None
    gate_on: Literal["shared"] | None = None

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
                f"{PARAMS}: the run {name!r} names a folder and a stage. Use letters, digits, _ and -."
            )
    return {str(name): RunEntry.parse(entry, source=f"{PARAMS}, run {name}") for name, entry in runs.items()}


def read_run(name: str) -> RunEntry:
    runs = read_runs()
    if name not in runs:
        raise InputError(f"{PARAMS} has no run {name!r}. {suggestion(name, runs)}")
    return runs[name]
