"""What a new project holds."""

import json
import os
import re
import shlex
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from cohortgate.core.errors import InputError
from cohortgate.core.options import Options, Role
from cohortgate.core.task import Task
from cohortgate.execution.plugins import find_plugin, package_of
from cohortgate.formats.documents import parse_yaml
from cohortgate.formats.storage.atomic import json_text
from cohortgate.formats.tables.cohort_table import read_cohort
from cohortgate.pipeline.baselines.ledger import Ledger
from cohortgate.pipeline.runs.project import BASELINES, CONF, DEMO_LOG, METRICS, PARAMS, PROMOTED, STAGE_RUNS
from cohortgate.pipeline.scaffold.draft import Draft
from cohortgate.pipeline.scaffold.installation import is_out_of_reach, require_extra, requirement
from cohortgate.pipeline.scaffold.place import ProjectPlace
from cohortgate.pipeline.scaffold.shipped import DVC_FILE, conf_files, pipeline, shipped, template
from cohortgate.results.registry import NAMES, load_task
from cohortgate.results.scoring import parse_options

_REQUIREMENTS = Path("requirements-cohortgate.txt")
_LAUNCHER = Path(".cohortgate/cohortgate")
_DATASET = "ours"


@dataclass(frozen=True)
class OwnFiles:
    """The paths or patterns of the user's data, as typed."""

    reference: str
    prediction: str | None
    baseline: str | None
    cohort: str | None


def own_project(folder: Path, name: str, given: OwnFiles, options: Mapping[str, Any]) -> Draft:
    """Return the draft of a project with one run, which is named after its task."""
    task, place = load_task(name), ProjectPlace.of(folder)
    parsed = parse_options(task, options)
    if given.prediction is None and (given.baseline is not None or not task.linked_files):
        raise InputError("--prediction is missing. Give the saved predictions of the model to judge.")
    data = {
        key: place.locate(path, source=f"--{key}") for key, path in vars(given).items() if path is not None
    }
    option_files = {key: place.locate(path, source=key) for key, path in parsed.paths.items()}
    if "cohort" in data:
        read_cohort(data["cohort"], parsed)

    paths = {key: place.config_path(path) for key, path in data.items()}
    files = _run_files(
        task, paths, {**options, **{key: place.config_path(path) for key, path in option_files.items()}}
    )
    packages = ["cohortgate"] if name in NAMES else ["cohortgate", package_of(find_plugin(name))]
    draft = _project(place, files, [requirement(package, place=place) for package in packages], demo=False)
    for path in [*data.values(), *option_files.values()]:
        if found := place.ignore_line(path):
            draft.add_lines(found[0], f"{found[1]}\n")
    draft.notes += [
        f"{key} is the candidate's. Add the baseline's own under `eval` in {CONF}/model/baseline.yaml."
        for key in task.options.OF_ONE_MODEL
        if key in options and given.baseline is not None
    ]
    draft.notes += [
        f"{CONF}/rules/{name}.yaml sets no margin, so a pass means only that no regression was found. "
        "Write your margins there before you look at the results.",
        f"{METRICS}/ goes into git and names cases and subgroups, so their ids must not identify a patient.",
    ]
    return draft


def demo_project(folder: Path) -> Draft:
    require_extra("demo")
    place = ProjectPlace.of(folder)
    draft = _project(
        place, {PARAMS: shipped(PARAMS)}, [requirement("cohortgate", "demo", place=place)], demo=True
    )
    # The demo's stages build corpora there, and DVC first deletes what it finds.
    draft.reserved += [place.root / "data", place.root / METRICS / "training/held_out.json"]
    draft.reserved.append(place.root / DEMO_LOG)
    return draft


def _project(place: ProjectPlace, own: Mapping[Path, str], requirements: list[str], *, demo: bool) -> Draft:
    """Return a draft with the files that every project has, and with `own`."""
    root = place.root
    files = conf_files(demo=demo) | {
        **own,
        DVC_FILE: pipeline(demo=demo),
        BASELINES: json_text(Ledger(promotions=[]).model_dump(mode="json")),
        _REQUIREMENTS: template("requirements.txt") + "".join(f"{line}\n" for line in requirements),
    }
    if os.name == "posix":
        command = f'PATH="$PATH:$DVC_ROOT/{_LAUNCHER.parent}" cohortgate'
        files[DVC_FILE] = template("dvc-heading.yaml") + pipeline(demo=demo, command=command)
        files[_LAUNCHER] = f'#!/bin/sh\nexec {shlex.quote(sys.executable)} -P -m cohortgate "$@"\n'
    if not (root / ".dvc").exists():
        files |= {
            Path(".dvc/config"): template("dvc-config"),
            Path(".dvc/.gitignore"): template("dvc-gitignore"),
        }

    draft = Draft(place, {root / path: text for path, text in files.items()}, launcher=root / _LAUNCHER)
    draft.files |= _workflow(place)
    for name in ("gitignore", "dvcignore", "gitattributes"):
        draft.add_lines(root / f".{name}", template(name))
    runs = parse_yaml(files[PARAMS], source=str(PARAMS))["runs"]
    draft.reserved += [root / "dvc.lock", root / "data.dvc", root / STAGE_RUNS]
    draft.reserved += [root / METRICS / name for name in runs]
    if any(is_out_of_reach(line, place) for line in requirements):
        draft.notes.append(
            f"{_REQUIREMENTS} names a file or folder that CI may not have. "
            "Commit the wheel and name it there, or give a git URL that CI can reach."
        )
    return draft


def _workflow(place: ProjectPlace) -> dict[Path, str]:
    """Return the GitHub workflow and its path, which must be at the root of the repository."""
    name = re.sub(r"[^\w.-]+", "-", "-".join(["cohortgate", *place.within_repository.parts]))
    text = template("workflow.yml").replace("WORKFLOW_NAME", name)
    text = text.replace("PROJECT_FOLDER", json.dumps(place.within_repository.as_posix(), ensure_ascii=False))
    return {place.repository / ".github" / "workflows" / f"{name}.yml": text}


def _run_files(task: Task[Any], paths: Mapping[str, str], options: Mapping[str, Any]) -> dict[Path, str]:
    """Return a run's files. Each model gets the prediction options, and the dataset the others."""
    of_models = {key: value for key, value in options.items() if task.options.role(key) is Role.PREDICTION}
    of_dataset = {key: value for key, value in options.items() if key not in of_models}
    dataset = {key: paths[key] for key in ("reference", "cohort") if key in paths}
    models = {"candidate": paths.get("prediction")} | (
        {"baseline": paths["baseline"]} if "baseline" in paths else {}
    )
    run = {
        "task": task.name,
        "dataset": _DATASET,
        "model": "candidate",
        "eval": {},
        "baseline": "baseline" if "baseline" in models else PROMOTED,
        "baseline_eval": {},
        "rules": task.name,
    }
    files = {
        PARAMS: template("params-heading.yaml") + _yaml({"runs": {task.name: run}}),
        CONF / "dataset" / f"{_DATASET}.yaml": _yaml(dataset | {"eval": of_dataset}),
        CONF / "rules" / f"{task.name}.yaml": template("rules.yaml"),
    }
    for name, path in models.items():
        own = {
            k: v for k, v in of_models.items() if name == "candidate" or k not in task.options.OF_ONE_MODEL
        }
        files[CONF / "model" / f"{name}.yaml"] = _yaml({"predictions": path, "eval": own})
    if task.name not in NAMES:
        files[CONF / "eval" / f"{task.name}.yaml"] = _defaults(task.options)
    return files


def _defaults(options: type[Options]) -> str:
    """Return a plug-in's file for conf/eval/: each option at its default, grouped by fingerprint."""
    # A dump leaves out the unset options that would change a result's bytes.
    values = dict.fromkeys(options.model_fields) | options.model_construct().model_dump(mode="json")
    groups = {
        role: {key: value for key, value in values.items() if options.role(key) is role} for role in Role
    }
    return "\n".join(f"# {role.title()}\n{_yaml(group)}" for role, group in groups.items() if group)


class _ForHydra(yaml.SafeDumper):
    """A YAML writer that keeps text as text: Hydra would read `1e3` as a number, and resolve `${a}`."""

    def represent_str(self, data: str) -> yaml.ScalarNode:
        escaped = re.sub(r"(\\*)\$\{", r"\1\1\\${", data)
        return self.represent_scalar(
            "tag:yaml.org,2002:str", escaped, "'" if re.match(r"[-+.]?\d", data) else None
        )


_ForHydra.add_representer(str, _ForHydra.represent_str)


def _yaml(value: Mapping[str, Any]) -> str:
    return yaml.dump(value, Dumper=_ForHydra, sort_keys=False, allow_unicode=True, width=1000)
