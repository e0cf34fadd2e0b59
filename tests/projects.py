"""A small project with the shipped `dvc.yaml` and `conf/`, and a dataset and models of its own."""

import atexit
import functools
import json
import shutil
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import yaml

from cohortgate.pipeline.scaffold.shipped import pipeline
from tests import warm
from tests.volumes import write_label_map

REPOSITORY = Path(__file__).parents[1]
CASES = [f"case-{number:02}" for number in range(24)]
RUN = {
    "task": "segmentation",
    "dataset": "ours",
    "model": "v2",
    "eval": {"tolerance_mm": 1.0},
    "baseline": "v1",
    "baseline_eval": {},
    "rules": "ours",
}


def rod(length):
    mask = np.zeros((24, 3, 3), np.uint8)
    mask[1 : 1 + length, 1, 1] = 1
    return mask


@dataclass
class Project:
    root: Path

    @classmethod
    def create(cls, root):
        """Every reference is a rod of 20 voxels. `v1` is 1 or 2 short, and `v2` is 10 short at site B."""
        shutil.copytree(cls._template(), root, dirs_exist_ok=True)
        return cls(root)

    @classmethod
    @functools.cache
    def _template(cls):
        project = cls(root := Path(tempfile.mkdtemp()))
        atexit.register(shutil.rmtree, root)
        shutil.copytree(REPOSITORY / "conf", root / "conf")
        for name in (".gitignore", ".dvcignore", "baselines.json", ".dvc/config", ".dvc/.gitignore"):
            project.write(name, (REPOSITORY / name).read_text())
        project.write("dvc.yaml", pipeline(demo=False))
        project.set_run()
        project.write("conf/dataset/ours.yaml", {"reference": "data/labels", "cohort": "data/cohort.csv"})
        project.write(
            "conf/rules/ours.yaml", {"require": [{"metric": "dice/fg", "margin": 0.2, "by": "site"}]}
        )
        rows = ["case,site"]
        for number, case in enumerate(CASES):
            site, usual = "AB"[number // 12], 19 - number % 2
            rows.append(f"{case},{site}")
            for folder, length in {"labels": 20, "v1": usual, "v2": usual if site == "A" else 10}.items():
                write_label_map(root / "data" / folder / f"{case}.nii.gz", rod(length))
        project.write("data/cohort.csv", "\n".join(rows))
        for model in ("v1", "v2"):
            project.write(f"conf/model/{model}.yaml", {"predictions": f"data/{model}"})
        project.commit()
        project.shell("git gc -q && rm -r .git/hooks")  # Fewer files to copy.
        return root

    def write(self, name, content):
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(content if isinstance(content, str) else yaml.safe_dump(content, sort_keys=False))

    def read(self, name):
        return json.loads((self.root / name).read_text())

    def set_run(self, **changes):
        self.write("params.yaml", {"runs": {"ours": RUN | changes}})

    def commit(self):
        self.shell("git init -q && git config user.name Tester && git config user.email tester@example.org")
        self.shell("git add -A && git commit -qm Change")

    def shell(self, command, code=0):
        done = subprocess.run(command, shell=True, cwd=self.root, capture_output=True, text=True)
        assert done.returncode == code, f"{command}\n{done.stdout}{done.stderr}"
        return done.stdout + done.stderr

    def warm_shell(self, command, code=0):
        """As `shell`, with a `cohortgate` that has done its imports already."""
        return self.shell(f'export PATH="{warm.folder()}:$PATH"; {command}', code)

    @property
    def mlflow(self):
        from mlflow import MlflowClient

        return MlflowClient(f"sqlite:///{self.root / 'mlflow.db'}")

    def logged(self, experiment="ours"):
        """The experiment's runs, oldest first."""
        found = self.mlflow.get_experiment_by_name(experiment)
        return self.mlflow.search_runs([found.experiment_id], order_by=["attributes.start_time ASC"])
