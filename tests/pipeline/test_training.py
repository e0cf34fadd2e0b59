import shutil

import nibabel as nib
import numpy as np
import pandas as pd
import pytest
import torch
import yaml
from medpy.metric.binary import dc

from tests.projects import REPOSITORY, RUN

pytestmark = pytest.mark.slow

SHIPPED = yaml.safe_load((REPOSITORY / "params.yaml").read_text())["training"]
FOLDER = "data/training/synthetic-phantoms/seed0"


@pytest.fixture
def configure(project):
    threads = torch.get_num_threads()
    yield lambda **changes: project.write(
        "params.yaml", {"runs": {"ours": RUN}, "training": SHIPPED | changes}
    )
    torch.set_num_threads(threads)


def succeed(cli, *commands):
    for command in commands:
        done = cli(*command.split())
        assert done.code == 0, done.err
    return done.out


def test_a_seed_is_trained_scored_logged_and_usable_as_a_model(project, cli, repro, configure):
    configure(seeds=[0], epochs=2, size=[32, 32], width=4)
    succeed(cli, "stage phantoms data/phantoms", "stage split", "stage train 0", "stage curves")
    folder, summary = project.root / FOLDER, project.read(f"{FOLDER}/summary.json")
    epochs = pd.read_csv(folder / "epochs.csv")
    assert (summary["synthetic"], summary["best_epoch"]) == (True, epochs["val_dice_fg"].idxmax())

    assert "seed0: logged to MLflow" in repro().out
    (logged,) = project.logged("training")
    curve = project.mlflow.get_metric_history(logged.info.run_id, "across epochs/val_dice_fg")
    assert [point.value for point in curve] == pytest.approx(epochs["val_dice_fg"].tolist())

    before = {path.name: path.read_bytes() for path in folder.iterdir()}
    succeed(cli, "stage train 0")
    assert {path.name: path.read_bytes() for path in folder.iterdir()} == before
    assert "Every result is already in MLflow" in succeed(cli, "stage publish")

    shutil.copy(folder / "model.yaml", "conf/model/trained.yaml")
    succeed(cli, "run ours dataset=phantoms model=trained baseline=none rules=none")
    pairs = [
        (nib.load(path).get_fdata(), nib.load(f"data/phantoms/labels/{path.name}").get_fdata())
        for path in project.root.glob("outputs/.predictions/*/files/*")
    ]
    expected = np.mean([dc(found == label, true == label) for found, true in pairs for label in (1, 2, 3, 4)])
    assert summary["eval"]["val_dice_fg"] == pytest.approx(expected)
    assert (
        project.logged()[-1].data.tags["fingerprint.prediction"] == logged.data.tags["fingerprint.prediction"]
    )

    configure(epochs=3)
    assert "not the split of the present data and settings" in cli("stage", "train", 0).err


def test_the_phantoms_never_replace_real_data(project, cli):
    assert "not an earlier output" in cli("stage", "phantoms", "data").err


@pytest.mark.realdata
def test_it_learns_the_hippocampus(project, cli, configure, real_data):
    """A shorter training than the documented one."""
    configure(experiment="real", data=str(real_data / "segmentation/msd_hippocampus"), epochs=2, batch_size=8)
    succeed(cli, "stage split", "stage train 0")
    summary = project.read("data/training/real/seed0/summary.json")
    assert (summary["synthetic"], summary["eval"]["val_patients"]) == (False, 10)
    assert summary["eval"]["val_dice_fg"] > 0.7
