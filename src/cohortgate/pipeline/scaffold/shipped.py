"""The checkout's `conf/`, `dvc.yaml` and `params.yaml`, of which the build puts a copy into the wheel."""

import re
from pathlib import Path

import yaml

from cohortgate.pipeline.runs.project import BASELINES, CONF, STAGE_RUNS

DVC_FILE = Path("dvc.yaml")
_HERE = Path(__file__).resolve().parent
# An editable install runs from the checkout, which has no copy, and so reads the live files.
_ROOT = _HERE / "copied" if (_HERE / "copied").is_dir() else _HERE.parents[3]
_DEMO_GROUPS = ("dataset", "model", "rules", "plots")
_RUN_STAGES = ("corpus", "predict", "score", "compare", "publish")


def shipped(path: Path) -> str:
    return (_ROOT / path).read_text(encoding="utf-8")


def template(name: str) -> str:
    return (_HERE / "templates" / name).read_text(encoding="utf-8")


def conf_files(*, demo: bool) -> dict[Path, str]:
    paths = (path.relative_to(_ROOT) for path in sorted((_ROOT / CONF).rglob("[!.]*.*")))
    return {
        path: shipped(path)
        for path in paths
        if path.suffix in (".yaml", ".json") and (demo or path.parts[1] not in _DEMO_GROUPS)
    }


def pipeline(*, demo: bool, command: str = "cohortgate") -> str:
    """Return dvc.yaml for a new project, without the dependencies on cohortgate's source."""
    document = yaml.safe_load(shipped(DVC_FILE))
    if not demo:
        document = {"stages": {name: document["stages"][name] for name in _RUN_STAGES}}
    for stage in document["stages"].values():
        body = stage.get("do", stage)
        body["cmd"] = "${cohortgate}" + body["cmd"].removeprefix("cohortgate")
        body["deps"] = [path for path in body["deps"] if _is_in_project(Path(path), demo=demo)]
    text = yaml.safe_dump({"vars": [{"cohortgate": command}]} | document, sort_keys=False, width=1000)
    return re.sub(r"(?<!:)\n(?=(  )?\w+:\n)", "\n\n", text)


def _is_in_project(path: Path, *, demo: bool) -> bool:
    return not path.is_relative_to("src") if demo else path == BASELINES or path.is_relative_to(STAGE_RUNS)
