"""The stages of the reference training, which the `training` section of params.yaml describes."""

from pathlib import Path
from typing import Any

import pandas as pd

from cohortgate.core.errors import InputError
from cohortgate.core.hashing import digest
from cohortgate.core.metric import overall_metrics
from cohortgate.core.scorecard import Summary
from cohortgate.formats.documents import read_json, read_yaml
from cohortgate.formats.storage.atomic import json_text, replace_folder, write_file
from cohortgate.formats.tables import csv_bytes
from cohortgate.pipeline.runs.content import content_digest
from cohortgate.pipeline.runs.project import METRICS, PARAMS, TRAINING
from cohortgate.results.result import read_summary
from cohortgate.training.corpus import TrainingCorpus
from cohortgate.training.recipe import Recipe
from cohortgate.training.run_files import EPOCHS_FILE, SUMMARY_FILE

SPLITS = Path("data/splits")
_COHORT, _INPUTS = "cohort.csv", "inputs.json"


def has_training() -> bool:
    params = read_yaml(PARAMS)
    return isinstance(params, dict) and "training" in params


def read_recipe() -> Recipe:
    if not has_training():
        raise InputError(
            f"{PARAMS} has no `training` section. Add one, as docs/reference/training.md describes."
        )
    return Recipe.parse(read_yaml(PARAMS)["training"], source=f"{PARAMS}, training")


def split() -> None:
    """Write the split and a hash of the data. The seeds are left out, so that adding one trains one."""
    recipe = read_recipe()
    corpus = TrainingCorpus.of(recipe)
    with replace_folder(SPLITS / recipe.experiment) as draft:
        write_file(draft / _COHORT, _cohort_bytes(corpus))
        write_file(draft / _INPUTS, json_text(_inputs(recipe, corpus)))


def train(seed: int) -> Summary:
    from cohortgate.training.run import train_seed

    recipe = read_recipe()
    corpus, planned = TrainingCorpus.of(recipe), SPLITS / recipe.experiment
    inputs = _inputs(recipe, corpus)
    cohort, recorded = planned / _COHORT, planned / _INPUTS
    if not (cohort.is_file() and recorded.is_file()) or (cohort.read_bytes(), read_json(recorded)) != (
        _cohort_bytes(corpus),
        inputs,
    ):
        raise InputError(f"{planned} is not the split of the present data and settings. Run `dvc repro`.")
    folder = TRAINING / recipe.experiment / f"seed{seed}"
    return train_seed(recipe, seed, corpus, cohort=cohort, data_hash=inputs["data"], folder=folder).summary


def curves() -> None:
    """Gather the seeds' epochs for `dvc plots`, and their held-out scores for `dvc metrics`."""
    recipe, epochs, scores = read_recipe(), [], {}
    for folder in seed_folders(recipe):
        epochs.append(read_epochs(folder).assign(experiment=recipe.experiment, run=folder.name))
        summary = read_summary(folder)
        names = [
            name for name in overall_metrics(summary.declarations) if summary.declarations[name].headline
        ]
        scores[folder.name] = {name: summary.metrics[name].value for name in names}
    write_file(TRAINING / "curves.csv", csv_bytes(pd.concat(epochs)))
    write_file(METRICS / "training" / "held_out.json", json_text({recipe.experiment: scores}))


def seed_folders(recipe: Recipe) -> list[Path]:
    folders = [TRAINING / recipe.experiment / f"seed{seed}" for seed in recipe.seeds]
    for folder in folders:
        if not (folder / SUMMARY_FILE).is_file():
            raise InputError(f"{folder} has no finished training. Run `dvc repro`.")
    return folders


def read_epochs(folder: Path) -> pd.DataFrame:
    return pd.read_csv(folder / EPOCHS_FILE)


def _cohort_bytes(corpus: TrainingCorpus) -> bytes:
    return corpus.table.to_csv(lineterminator="\n").encode()


def _inputs(recipe: Recipe, corpus: TrainingCorpus) -> dict[str, Any]:
    files = [
        content_digest(str(folder), source="training.data") for folder in (corpus.images, corpus.references)
    ]
    about = [_cohort_bytes(corpus).decode(), list(corpus.names.items()), corpus.is_synthetic]
    return {"data": digest([files, about]), "settings": recipe.settings}
