"""Turn a named run into Hydra overrides, and what Hydra composes into a typed configuration."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from importlib.util import find_spec
from typing import Any, Literal, TypeAlias, cast

import hydra
import yaml
from hydra.conf import HydraConf
from hydra.core.config_store import ConfigStore
from hydra.errors import HydraException, MissingConfigException
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException
from pydantic import Field, PositiveInt

from cohortgate.core.errors import InputError, suggestion
from cohortgate.core.hashing import rounded
from cohortgate.core.options import Role
from cohortgate.core.validation import Settings
from cohortgate.execution.executor import Executor
from cohortgate.formats.documents import check_yaml_limits
from cohortgate.gate.rules import read_rules
from cohortgate.models.dataset import Dataset
from cohortgate.pipeline.runs.overrides import check_nesting
from cohortgate.pipeline.runs.plan import OperatedModel, RunConfig
from cohortgate.pipeline.runs.project import CONF, NONE, PROMOTED, RunEntry, read_run
from cohortgate.report.terminal import say
from cohortgate.results.registry import load_task
from cohortgate.results.scoring import executor_for, parse_options

HYDRA_VERSION = "1.3"
_OPTION_NODES = ("eval", "baseline_eval")
_Options: TypeAlias = dict[str, Any]

# As choices of the model group, these two can be swept beside real models.
for _choice in (NONE, PROMOTED):
    ConfigStore.instance().store(group="model", name=_choice, node={}, provider="cohortgate")


class _Composed(Settings):
    """What conf/config.yaml composes to."""

    eval_defaults: dict[str, Any]
    dataset: dict[str, Any]
    model: dict[str, Any]
    baseline: dict[str, Any] = Field(default_factory=dict)
    eval: dict[str, Any] = Field(default_factory=dict)
    baseline_eval: dict[str, Any] = Field(default_factory=dict)
    rules_name: str | None = None
    gate_on: Literal["shared"] | None = None
    jobs: PositiveInt = 1
    executor: str | None = None


def overrides_for(entry: RunEntry, given: Sequence[str] = ()) -> list[str]:
    """Return Hydra's overrides: the run's choices, with those of the command line in their place."""
    load_task(entry.task)
    for word in given:
        check_nesting(word)
    for path in sorted(CONF.rglob("*.yaml")):  # Hydra, which reads them next, has no limits of its own.
        check_yaml_limits(path)
    named = {
        "eval@eval_defaults": entry.task,
        "dataset": entry.dataset,
        "model": entry.model,
        "baseline": entry.baseline or NONE,
        "rules": f"'{entry.rules or NONE}'",
        "gate_on": entry.gate_on or "null",
    }
    repeated = {word.partition("=")[0].lstrip("+") for word in given}
    return [
        *map(_for_hydra, [*(f"{key}={value}" for key, value in named.items() if key not in repeated), *given])
    ]


def compose(name: str) -> tuple[RunConfig, Executor]:
    """Return a run's configuration as params.yaml has it, and the executor to score it with."""
    entry = read_run(name)
    with explained(), hydra.initialize_config_dir(str(CONF.resolve()), version_base=HYDRA_VERSION):
        composed = hydra.compose("config", overrides_for(entry), return_hydra_config=True)
        return resolve(name, entry, composed, composed.hydra)


def resolve(
    name: str, entry: RunEntry, composed: DictConfig, hydra_state: HydraConf
) -> tuple[RunConfig, Executor]:
    """Turn what Hydra composed into a run's configuration and its executor.

    Later sources of an option win: conf/eval, the dataset, the model, params.yaml, the command line.
    """
    choices = hydra_state.runtime.choices
    parts = _Composed.parse(rounded(_interpolated(composed)), source=f"run {name}")
    dataset = Dataset.parse(parts.dataset, source=f"{CONF}/dataset/{choices['dataset']}.yaml")
    task = load_task(entry.task)

    def system(
        choice: str, model: _Options, shared: _Options, named: _Options, given: _Options
    ) -> OperatedModel:
        found = OperatedModel.from_config(choice, model, source=f"{CONF}/model/{choice}.yaml")
        options = parse_options(
            task, _layered(parts.eval_defaults, dataset.eval, found.options, shared, named, given)
        )
        for key in given.keys() & options.idle.keys():
            raise InputError(
                f"{key} would have no effect, since {options.idle[key]}. Leave out one of the two."
            )
        point = {
            key: value
            for key, value in named.items()
            if task.options.role(key) == Role.PREDICTION and key not in options.idle
        }
        label = " ".join([choice, *(f"{key}={value}" for key, value in (point | given).items())])
        return found.model_copy(update={"label": label, "options": options.model_dump(mode="json")})

    candidate = system(choices["model"], parts.model, {}, entry.eval, parts.eval)
    changes = [
        word.removeprefix("model.")
        for word in (word.lstrip("+") for word in hydra_state.overrides.task)
        if word.startswith(("model.", "dataset.", "dataset=")) and word != f"dataset={entry.dataset}"
    ]
    candidate = candidate.model_copy(update={"label": " ".join([candidate.label, *changes])})
    against = choices["model@baseline"] or NONE
    baseline: OperatedModel | Literal["promoted"] | None = PROMOTED if against == PROMOTED else None
    if against not in (NONE, PROMOTED):
        # Both sides need one cohort and one definition. Only the operating point is each side's own.
        shared = {
            key: value
            for key, value in candidate.options.items()
            if task.options.role(key) != Role.PREDICTION
        }
        baseline = system(against, parts.baseline, shared, entry.baseline_eval, parts.baseline_eval)
    rules_name = parts.rules_name or NONE
    varied = [
        *([f"baseline={against}"] if against != (entry.baseline or NONE) else []),
        *(f"baseline_eval.{key}={value}" for key, value in parts.baseline_eval.items()),
        *([f"rules={rules_name}"] if rules_name != (entry.rules or NONE) else []),
    ]
    config = RunConfig(
        name=name,
        title=" ".join([candidate.label, *varied]),
        task=task.name,
        dataset_name=choices["dataset"],
        dataset=dataset,
        candidate=candidate,
        baseline=baseline,
        rules_name=None if parts.rules_name == NONE else parts.rules_name,
        rules=_rules(parts.rules_name),
        gate_on=parts.gate_on,
        pictures=entry.pictures or None,
    )
    executor = executor_for(parts.jobs, parts.executor, case_cache=True, on_reuse=say)
    return RunConfig.model_validate_json(config.model_dump_json()), executor


@contextmanager
def explained() -> Iterator[None]:
    """Report a mistake in the configuration as bad input, without Hydra's traceback."""
    try:
        yield
    except MissingConfigException as error:
        group, _, choice = str(error.missing_cfg_file).rpartition("/")
        if choice.startswith("submitit_") and not find_spec("submitit"):
            raise InputError(
                f"{group}={choice} needs submitit. Install the `slurm` extra: "
                "pip install 'cohortgate[slurm]'."
            ) from None
        place = group if group.startswith("hydra/") else f"{CONF}/{group}"
        files = set(error.options or []) - {NONE, PROMOTED}
        raise InputError(f"{place}/{choice}.yaml does not exist. {suggestion(choice, files)}") from None
    except (HydraException, OmegaConfBaseException, yaml.YAMLError, RecursionError) as error:
        raise InputError(
            f"The configuration cannot be composed. Correct {CONF}/ or the overrides.\n{error}"
        ) from None


def _interpolated(composed: DictConfig) -> object:
    """Resolve interpolations. In the baseline's file, `${model.…}` and `${eval.…}` are its own values."""
    with explained():
        raw = cast(_Options, OmegaConf.to_container(composed))
        raw.pop("hydra", None)
        baseline = raw.pop("baseline", None) or {}
        if "choices.model" in str(baseline):
            raise InputError(
                f"The baseline's file in {CONF}/model/ uses Hydra's choice of `model`, which is the "
                "candidate. In that file, replace ${hydra:runtime.choices.model} with the baseline's own "
                "name."
            )
        swapped = OmegaConf.create(raw | {"model": baseline, "eval": raw.get("baseline_eval", {})})
        own = cast(_Options, OmegaConf.to_container(OmegaConf.create(raw), resolve=True))
        return own | {"baseline": OmegaConf.to_container(swapped.model, resolve=True)}


def _for_hydra(word: str) -> str:
    key, equals, value = word.partition("=")
    if key == "baseline":
        return f"model@baseline={NONE if value == 'null' else value}"
    if key == "rules":  # Hydra would take this key for the config group, which it must not read.
        return f"rules_name={value}"
    if key == "executor":  # A project's config.yaml need not list it.
        return f"++{word}"
    # Any key may be set here, since the task's own model checks it and suggests the nearest.
    return f"++{word.lstrip('+')}" if equals and key.lstrip("+").split(".")[0] in _OPTION_NODES else word


def _layered(*layers: Mapping[str, Any]) -> dict[str, Any]:
    """Merge options. A later layer replaces an option whole."""
    return {key: value for layer in layers for key, value in layer.items()}


def _rules(name: str | None) -> dict[str, Any]:
    """Read a file of conf/rules/ as `compare --rules` does. Hydra would turn the case 010 into 8."""
    if name is None or name == NONE:
        return {}
    path = CONF / "rules" / f"{name}.yaml"
    if not path.is_file():
        raise InputError(
            f"{path} does not exist. {suggestion(name, (p.stem for p in path.parent.glob('*.yaml')))}"
        )
    return read_rules(path).stated
