"""A run's resolved configuration, with hashes of every file that it reads.

DVC cannot see the paths inside conf/, and it trusts sizes and times. So the corpus stage writes a
plan from the files' content, and each later stage depends on its own view of that plan.
"""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal

from pydantic import Field

from cohortgate.core.errors import InputError
from cohortgate.core.hashing import digest
from cohortgate.core.options import stored_if_set
from cohortgate.core.record import Record
from cohortgate.core.validation import Names, Settings
from cohortgate.formats.storage.atomic import json_text, write_file
from cohortgate.models.dataset import Dataset
from cohortgate.pipeline.runs.content import AbsentError, content_digest, named_paths
from cohortgate.pipeline.runs.inputs import CODE, LINKED, Inputs
from cohortgate.pipeline.runs.model_code import scoring_code, targets_in
from cohortgate.pipeline.runs.project import BASELINES, CONF, PROMOTED, STAGE_RUNS
from cohortgate.results.registry import load_task
from cohortgate.results.stored import read_stored

PLAN_FILE = "plan.json"


class _ModelFile(Settings):
    """The keys of conf/model/ that are not arguments of a `_target_`."""

    predictions: str | None = None
    eval: dict[str, Any] = Field(default_factory=dict)
    depends_on: Names = Field(default_factory=list)


class OperatedModel(Record):
    """A model at one operating point."""

    name: str
    label: str
    """The name, with its operating point and what the command line changes."""
    predictions: str | None
    """Where its saved predictions are."""
    call: dict[str, Any] | None
    """Or a `_target_`, with its arguments, that writes them."""
    depends_on: list[str]
    options: dict[str, Any]

    @classmethod
    def from_config(cls, name: str, model: Mapping[str, Any], *, source: str) -> "OperatedModel":
        call = {
            key: value
            for key, value in model.items()
            if key not in _ModelFile.model_fields and "_target_" in model
        }
        own = _ModelFile.parse({key: value for key, value in model.items() if key not in call}, source=source)
        if bool(call) == ("predictions" in model):
            raise InputError(
                f"{source}: give either `predictions`, the path of saved ones, "
                "or a `_target_` that writes them."
            )
        return cls(
            name=name,
            label=name,
            predictions=own.predictions,
            call=call or None,
            depends_on=own.depends_on,
            options=own.eval,
        )


class RunConfig(Record):
    """All that Hydra and params.yaml say about one run."""

    name: str
    title: str
    """The candidate's label, with what the command line changes about the comparison."""
    task: str
    dataset_name: str
    dataset: Dataset
    candidate: OperatedModel
    baseline: OperatedModel | Literal["promoted"] | None
    rules_name: str | None
    rules: dict[str, Any]
    gate_on: Literal["shared"] | None = None
    pictures: int | None = stored_if_set()
    """How many of the most broken cases the report draws."""

    @property
    def systems(self) -> dict[str, OperatedModel]:
        """The systems that this run scores itself, by role."""
        return {"candidate": self.candidate} | (
            {"baseline": self.baseline} if isinstance(self.baseline, OperatedModel) else {}
        )


class Plan(Record):
    schema_version: int = 1
    config: RunConfig
    corpus: str
    """The hash of the dataset's files."""
    models: dict[str, str]
    """By role: the hash of the model's configuration, code and files."""
    option_files: str
    """The hash of the files and the code that options name."""
    baselines: str | None
    """The hash of the promoted baselines' pointer file, when the run uses it."""
    inputs: dict[str, str]
    """The hash of each file, folder or piece of code behind those above, so that `check` can name it."""
    code: dict[str, str] = Field(default_factory=dict)
    """The hash of each installed package that scores, so that an upgrade scores again."""

    @classmethod
    def of(cls, config: RunConfig, option_files: list[str] | None = None) -> "Plan":
        """Hash a run's files. With `option_files`, the task need not be imported to list them."""
        inputs, source = Inputs(config.task), f"{CONF}/dataset/{config.dataset_name}.yaml"
        places = config.dataset.model_dump(exclude={"eval"}, exclude_none=True)
        option_files = files_in_options(config) if option_files is None else option_files
        _refuse_stage_results(option_files)
        option_files = [*option_files, *_code_in([system.options for system in config.systems.values()])]
        corpus = digest({key: inputs.hash(path, source=f"{source}: {key}") for key, path in places.items()})
        if config.baseline == PROMOTED:
            _hash_earlier_predictions(config, corpus, inputs)
        return cls(
            config=config,
            corpus=corpus,
            models={role: _model_digest(system, config, inputs) for role, system in config.systems.items()},
            option_files=digest([inputs.hash(path, source="options") for path in option_files]),
            baselines=baselines_digest(config),
            inputs=inputs.hashes,
            code=scoring_code(config.task),
        )

    def stamp(self, role: str) -> dict[str, str]:
        """Return the hashes on which one model's predictions depend. No scoring option is among them."""
        return {"model": self.models[role], "corpus": self.corpus}

    @property
    def for_predicting(self) -> dict[str, Any]:
        return {role: self.stamp(role) for role in self.models}

    @property
    def for_scoring(self) -> dict[str, Any]:
        options = {role: system.options for role, system in self.config.systems.items()}
        return {
            "task": self.config.task,
            "predictions": self.for_predicting,
            "options": options,
            "files": self.option_files,
            "code": self.code,
        }


def read_plan(folder: Path) -> Plan:
    return read_stored(folder / PLAN_FILE, Plan, remedy="Run `dvc repro`.")


def write_plan(plan: Plan, folder: Path) -> None:
    write_file(folder / PLAN_FILE, json_text(plan.model_dump(mode="json")))


def files_in_options(config: RunConfig) -> list[str]:
    """Return the files and folders that the run's options name."""
    options = (load_task(config.task).options(**system.options) for system in config.systems.values())
    return [path for own in options for path in own.paths.values()]


def baselines_digest(config: RunConfig) -> str | None:
    if config.baseline != PROMOTED or not BASELINES.exists():
        return None
    return content_digest(str(BASELINES), source="baseline: promoted")


def _hash_earlier_predictions(config: RunConfig, corpus: str, inputs: Inputs) -> None:
    """Add to `inputs` the predictions of baselines promoted on other files, which may be scored again."""
    from cohortgate.pipeline.baselines.ledger import Ledger  # It brings in pandas.

    for promotion in Ledger.read().latest_on(config.dataset_name):
        if promotion.predictions and promotion.corpus != corpus:
            with suppress(AbsentError):
                inputs.hash(promotion.predictions.path, source=str(BASELINES))


def _refuse_stage_results(paths: list[str]) -> None:
    """DVC hashes every run's inputs before it scores any, so it would hash such a result while stale."""
    for path in paths:
        if Path(path).resolve().is_relative_to(STAGE_RUNS.resolve()) and "results" in Path(path).parts[-3:]:
            raise InputError(
                f"{path} is a result that `dvc repro` writes anew, so no run can depend on it. Copy it to a "
                "folder of its own, such as data/locked, and name that."
            )


def _code_in(settings: list[Any]) -> list[str]:
    return [f"{CODE}{target}" for target in targets_in(settings)]


def _model_digest(system: OperatedModel, config: RunConfig, inputs: Inputs) -> str:
    if system.call:
        names = [*named_paths(system.call), *_code_in([system.call, system.depends_on])]
    else:
        names = [system.predictions or f"{LINKED}{config.dataset.reference}"]
    source = f"{CONF}/model/{system.name}.yaml"
    return digest([system.call, [inputs.hash(name, source=source) for name in [*names, *system.depends_on]]])
