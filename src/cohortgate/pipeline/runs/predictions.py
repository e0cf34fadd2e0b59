"""Have a model write its predictions, stamped so that no other model or corpus can be scored on them."""

import inspect
import os
import reprlib
import shutil
import traceback
from collections.abc import Callable
from functools import partial
from pathlib import Path

from filelock import FileLock

from cohortgate.core.errors import InputError
from cohortgate.core.hashing import digest
from cohortgate.formats.documents import read_json
from cohortgate.formats.storage.atomic import json_text, replace_folder, write_file
from cohortgate.models.dataset import Dataset
from cohortgate.pipeline.runs.model_code import allow_project_imports
from cohortgate.pipeline.runs.plan import OperatedModel, Plan
from cohortgate.pipeline.runs.project import CONF, OUTPUTS

_STAMP, _FILES = "stamp.json", "files"


def predict(plan: Plan, role: str, folder: Path) -> None:
    """Call `_target_` with `dataset` and a folder `out`. Saved predictions only get a stamp.

    `out` is empty, unless the model has a parameter `resume`: then it holds what earlier calls with this
    stamp wrote, until `discard_progress`.
    """
    system = plan.config.systems[role]
    model = _instantiated(system) if system.call else None
    stamp: dict[str, str | None] = {**plan.stamp(role), "path": None}
    if model and "resume" in inspect.signature(getattr(model, "func", model)).parameters:
        progress = _progress(plan, role)
        with _locked(progress):
            where = _call(partial(model, resume=True), system, plan.config.dataset, progress)
            with replace_folder(folder) as draft:
                shutil.copytree(progress, draft / _FILES, copy_function=_link_or_copy)
                write_file(draft / _STAMP, json_text(stamp | {"path": where}))
        return
    with replace_folder(folder) as draft:
        if model:
            stamp["path"] = _call(model, system, plan.config.dataset, draft / _FILES)
        write_file(draft / _STAMP, json_text(stamp))


def discard_progress(plan: Plan, role: str) -> None:
    if (progress := _progress(plan, role)).exists():
        with _locked(progress):
            shutil.rmtree(progress, ignore_errors=True)


def shared_folder(plan: Plan, role: str) -> Path:
    """Return where `cohortgate run` keeps predictions that DVC does not have."""
    return OUTPUTS / ".predictions" / digest(plan.stamp(role))[:16]


def is_current(plan: Plan, role: str, folder: Path) -> bool:
    return (folder / _STAMP).is_file() and plan.stamp(role).items() <= read_json(folder / _STAMP).items()


def locate(plan: Plan, role: str, folder: Path) -> Path | str | None:
    """Return the path of the role's predictions. Refuse those of another model or corpus."""
    system = plan.config.systems[role]
    if not system.call:
        return system.predictions
    if not is_current(plan, role, folder):
        raise InputError(
            f"{folder} was not predicted by this version of {system.name} on this corpus. Run `dvc repro`."
        )
    return folder / str(read_json(folder / _STAMP)["path"])


def _progress(plan: Plan, role: str) -> Path:
    """Return the folder of unfinished predictions. It is outside the stage's, which DVC deletes."""
    return shared_folder(plan, role).with_suffix(".unfinished").resolve()


def _locked(progress: Path) -> FileLock:
    """Return the folder's lock, which the system releases if the process is killed."""
    return FileLock(f"{progress}.lock")


def _link_or_copy(source: str, target: str) -> None:
    try:
        os.link(source, target)
    except OSError:
        shutil.copy(source, target)


def _instantiated(system: OperatedModel) -> Callable[..., object]:
    from hydra.errors import InstantiationException  # Saved predictions should not wait for Hydra.
    from hydra.utils import instantiate

    allow_project_imports()
    try:
        model: Callable[..., object] = instantiate(system.call, _partial_=True, _convert_="all")
    except (InstantiationException, SystemExit) as error:
        found = repr(error) if isinstance(error, SystemExit) else error.__cause__ or error
        raise InputError(f"{CONF}/model/{system.name}.yaml: {found}") from None
    return model


def _call(model: Callable[..., object], system: OperatedModel, dataset: Dataset, out: Path) -> str:
    """Call the model, and return where its predictions are within the stamped folder."""
    source = f"{CONF}/model/{system.name}.yaml"
    out.mkdir(parents=True, exist_ok=True)
    try:
        written = model(dataset=dataset, out=out)
    except InputError:
        raise
    except (Exception, SystemExit) as error:
        # A model that exits with 0 has still not finished. Only its own frames help its author.
        frames = error.__traceback__ and error.__traceback__.tb_next
        found = "".join(traceback.format_exception(type(error), error, frames))
        raise InputError(
            f"{source}: the model stopped. Correct it or its arguments.\n{found.rstrip()}"
        ) from None
    if written is None:
        return _FILES
    path = Path(written).resolve() if isinstance(written, str | Path) else None
    if path is None or not path.is_relative_to(out) or not path.exists():
        raise InputError(
            f"{source}: the model returned {reprlib.repr(written)}. Write the predictions into `out`, and "
            "return nothing or the path of the one file written."
        )
    return (_FILES / path.relative_to(out)).as_posix()
