"""One seed: train, predict the held-out cases as any other torch model would, and score them."""

import io
import tempfile
from collections.abc import Collection
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from cohortgate.core.errors import InputError
from cohortgate.core.hashing import digest, rounded
from cohortgate.formats.documents import read_json
from cohortgate.formats.storage.atomic import check_replaceable, json_text, replace_folder, write_file
from cohortgate.formats.storage.ownership import Output, opens_with
from cohortgate.formats.volumes.slices import resized
from cohortgate.models.dataset import Dataset
from cohortgate.models.pytorch import device_named, torch
from cohortgate.models.segmentation import predict
from cohortgate.models.segmentation.inference import as_slices
from cohortgate.models.unet import UNet
from cohortgate.results.registry import load_task
from cohortgate.results.result import BUNDLE, RESULT_FILE, Result
from cohortgate.results.scoring import parse_options, score
from cohortgate.training.corpus import TrainingCorpus
from cohortgate.training.fit import Slices, fit
from cohortgate.training.history import History
from cohortgate.training.recipe import Recipe
from cohortgate.training.run_files import MODEL_FILE, SUMMARY_FILE, WEIGHTS_FILE

_PREDICT = "cohortgate.models.segmentation.predict"


def train_seed(
    recipe: Recipe, seed: int, corpus: TrainingCorpus, *, cohort: Path, data_hash: str, folder: Path
) -> Result:
    """Train one seed, score it on the test cases, and write its bundle to `folder`.

    `cohort` is the corpus's table on disk. The test cases are only checked until the weights are final.
    """
    check_replaceable(folder, _SEED)
    device, labels = device_named(recipe.device), dict(corpus.names) or None
    parse_options(load_task("segmentation"), {"labels": labels})  # A bad name fails before the long work.
    torch.set_num_threads(recipe.threads)
    train, val = _slices(corpus, recipe)
    if not (highest := int(max(train.labels.max().item(), val.labels.max().item()))):
        raise InputError(f"{corpus.references}: the training cases have no foreground. Check the label maps.")
    classes = ["background", *(corpus.names.get(label, str(label)) for label in range(1, highest + 1))]
    shape = {"classes": len(classes), "channels": train.images.shape[1], "width": recipe.width}
    inference: dict[str, Any] = recipe.model_dump(
        mode="json", include={"intensity", "size", "batch_size"}
    ) | {"split": "test"}

    torch.manual_seed(seed)
    torch.backends.cudnn.deterministic = True
    network = UNet(**shape).to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    with replace_folder(folder, _SEED) as draft, tempfile.TemporaryDirectory() as scratch:
        work, predictions = Path(scratch, "training"), Path(scratch, "predictions")
        history, weights = History(work), io.BytesIO()
        torch.save(fit(network, train, val, classes, recipe, history), weights)
        write_file(work / WEIGHTS_FILE, weights.getvalue())

        dataset = Dataset(reference=str(corpus.references), images=str(corpus.images), cohort=str(cohort))
        loaded: dict[str, Any] = {
            "network": UNet(**shape),
            "weights": str(work / WEIGHTS_FILE),
            "device": recipe.device,
        }
        predict(dataset=dataset, out=predictions, **(loaded | inference))
        result = score("segmentation", corpus.references, predictions, cohort, split="test", labels=labels)
        result.locations.prediction = None  # They are in a scratch folder.
        result.save(draft)

        for path in work.iterdir():
            write_file(draft / path.name, path.read_bytes())
        model = {
            "_target_": _PREDICT,
            "network": {"_target_": "cohortgate.models.unet.UNet", **shape},
            "weights": (folder / WEIGHTS_FILE).as_posix(),
        }
        write_file(
            draft / MODEL_FILE, yaml.safe_dump(model | inference, sort_keys=False, default_flow_style=None)
        )
        summary = _summary(recipe, seed, history, data_hash) | {"synthetic": corpus.is_synthetic}
        scored = read_json(draft / SUMMARY_FILE)["eval"] | {"best_epoch": history.best_epoch}
        write_file(draft / SUMMARY_FILE, json_text(rounded(summary | {"eval": scored})))
    return result


def _written(folder: Path, new: Collection[str]) -> list[str] | None:
    """Know a seed's folder by its bundle and its model's file, since a user's own loop may save a bundle."""
    bundle = BUNDLE.written(folder, new)
    if bundle is None or not opens_with(folder / MODEL_FILE, f"_target_: {_PREDICT}\n"):
        return None
    return [*bundle, *new]


_SEED = Output("a training", RESULT_FILE, _written)


def _slices(corpus: TrainingCorpus, recipe: Recipe) -> tuple[Slices, Slices]:
    """Return the training slices and the validation slices."""
    parts: dict[str, list[Slices]] = {"train": [], "val": []}
    for case in corpus.read():
        if case.split in parts:
            labels = np.moveaxis(resized(case.labels, recipe.size), 2, 0)
            stems = [f"{case.name}_{z:04}" for z in range(len(labels))]
            images = as_slices(case.image, recipe.intensity, recipe.size)
            patients = [corpus.table["patient"][case.name]] * len(stems)
            parts[case.split].append(Slices(images, torch.from_numpy(labels), stems, patients))
    train, val = (
        Slices(
            torch.cat([part.images for part in own]),
            torch.cat([part.labels for part in own]),
            [stem for part in own for stem in part.stems],
            [patient for part in own for patient in part.patients],
        )
        for own in parts.values()
    )
    return train, val


def _summary(recipe: Recipe, seed: int, history: History, data_hash: str) -> dict[str, Any]:
    return {
        "experiment": recipe.experiment,
        "seed": seed,
        "run": f"seed{seed}",
        "config_hash": digest([recipe.settings, data_hash])[:12],
        "model": "unet",
        "loss": "dice_ce",
        "optim": "adam",
        "lr": recipe.lr,
        "data_hash": data_hash,
        "epochs": recipe.epochs,
        "best_epoch": history.best_epoch,
        "best": history.best,
        "settings": recipe.settings,
    }
