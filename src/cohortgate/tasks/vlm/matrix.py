"""A matrix file: which models answer which tasks, and how often."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self

from pydantic import Field, PositiveInt, model_validator

from cohortgate.core.errors import InputError, listing
from cohortgate.core.validation import Names, Settings, Text
from cohortgate.formats.documents import read_yaml
from cohortgate.llm.spec import ModelSpec
from cohortgate.tasks.vlm.specs import TaskSpec

RADSLICE_SETTINGS = {"temperature": 0, "seed": 42, "max_tokens": 4096}


def with_radslice_settings(model: ModelSpec) -> ModelSpec:
    """Give RadSlice's settings to a model that, like those in its files, sets no temperature or limit."""
    given = model.model_fields_set
    if model.provider == "local" or given & {"temperature", "max_tokens"}:
        return model
    unsent = given | ({"seed"} if model.provider == "anthropic" else set())
    added = {name: value for name, value in RADSLICE_SETTINGS.items() if name not in unsent}
    if_accepted = sorted({*added, *(model.if_accepted or ())})
    return ModelSpec(**model.model_dump(exclude_unset=True) | added | {"if_accepted": if_accepted})


class Matrix(Settings):
    """Unlike a task file it has no unknown keys: a misspelt filter would run, and bill, every task."""

    tasks_dir: str = "configs/tasks"
    models: list[dict[str, Any]] = Field(default_factory=list)
    """Each a `name`, and the keys of a `ModelSpec`."""
    n_trials: PositiveInt = 3
    max_concurrency: PositiveInt = 5
    modality_filter: Text | None = None
    task_ids: Names | None = None

    @model_validator(mode="after")
    def _named_apart(self) -> Self:
        names = [str(model.get("name", model.get("model_id"))).casefold() for model in self.models]
        if len(set(names)) < len(names):
            raise ValueError("two models have one name. Rename one")
        return self

    @classmethod
    def read(cls, path: Path) -> Self:
        return cls.parse(read_yaml(path), source=str(path))

    def named_models(self, path: Path) -> dict[str, ModelSpec]:
        if not self.models:
            raise InputError(f"{path} has no models. List each with a name, a provider and a model_id.")
        found = {}
        for index, model in enumerate(self.models):
            settings = {key: value for key, value in model.items() if key != "name"}
            spec = ModelSpec.parse(settings, source=f"{path}: models[{index}]")
            found[str(model.get("name", spec.model_id))] = spec
        return found

    def tasks_folder(self, path: Path) -> Path:
        """Find `tasks_dir` under the working folder, or else under a folder above the matrix."""
        for root in (Path(), *path.resolve().parents):
            if (root / self.tasks_dir).is_dir():
                return root / self.tasks_dir
        raise InputError(f"{path}: the tasks_dir {self.tasks_dir} does not exist. Correct it.")

    def select(self, specs: Mapping[str, TaskSpec], path: Path) -> dict[str, TaskSpec]:
        if unknown := [task for task in self.task_ids or () if task not in specs]:
            raise InputError(f"{path}: no task file has the ids {listing(unknown)}. Correct or remove them.")
        chosen = {
            task: spec
            for task, spec in specs.items()
            if (self.task_ids is None or task in self.task_ids)
            and self.modality_filter in (None, spec.modality)
        }
        if not chosen:
            raise InputError(f"{path} selects no task. Check its modality_filter and task_ids.")
        return chosen
