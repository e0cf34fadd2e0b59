"""Record a training's epochs, and say which is the best."""

import io
import math
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd

from cohortgate.core.errors import InputError, listing, suggestion
from cohortgate.formats.storage.atomic import write_file
from cohortgate.formats.storage.ownership import check_ours
from cohortgate.formats.tables import csv_bytes
from cohortgate.training.counts import DiceCounts
from cohortgate.training.run_files import EPOCHS_FILE

_COUNTS_FILE = "val_counts_best.npz"


class History:
    """Keeps `epochs.csv` and `val_counts_best.npz` in a folder up to date."""

    def __init__(self, folder: Path | str, *, select: str = "dice_fg", resume: bool = False) -> None:
        """Start a history, or with `resume` continue the one in the folder.

        The best epoch is the first to reach the highest validation value of `select`.
        """
        self.folder, self.select = Path(folder), select
        self.epochs: list[dict[str, float]] = []
        self.best_epoch: int | None = None
        self.best: dict[str, float] = {}
        """That epoch's losses and Dice values."""
        if not (path := self.folder / EPOCHS_FILE).exists():
            check_ours(self.folder / _COUNTS_FILE, lambda _: resume)
            return
        if not resume:
            raise InputError(f"{path} holds an earlier training. Name a new folder, or pass resume=True.")
        for _, row in pd.read_csv(path, dtype=str, keep_default_na=False).iterrows():
            epoch = {str(key): float(value) for key, value in row.items()}
            if epoch["is_best"]:
                self.best_epoch = len(self.epochs)
                self.best = {key: epoch[key] for key in epoch if key.startswith(("train_", "val_"))}
            self.epochs.append(epoch | {"epoch": len(self.epochs), "is_best": int(epoch["is_best"])})

    def record(self, train: DiceCounts, val: DiceCounts, *, lr: float, seconds: float = math.nan) -> bool:
        """Add the next epoch, counting from 0. Return whether it is the best so far, and the one to save."""
        if repeated := [stem for stem, times in Counter(val.stems).items() if times > 1]:
            raise InputError(
                f"These validation slices were counted more than once: {listing(repeated)}. "
                "Make a new DiceCounts for each epoch, and give each slice its own stem."
            )
        if shared := sorted(train.patient_dice().keys() & val.patient_dice().keys()):
            raise InputError(
                f"These patients are in both training and validation: {listing(shared)}. Split by patient."
            )
        found = {"train": train.metrics(), "val": val.metrics()}
        if self.select not in (choices := found["val"].keys() - {"loss"}):
            raise InputError(
                f"No epoch can be selected by {self.select!r}. {suggestion(self.select, choices)}"
            )
        figures = {f"{split}_{name}": value for split, own in found.items() for name, value in own.items()}
        is_best = found["val"][self.select] > self.best.get(f"val_{self.select}", -math.inf)
        if is_best:
            self.best_epoch, self.best = len(self.epochs), figures
            archive = io.BytesIO()
            np.savez_compressed(archive, counts=val.counts(), stems=np.array(val.stems))
            write_file(self.folder / _COUNTS_FILE, archive.getvalue())
        row = {"epoch": len(self.epochs), **figures, "lr": float(lr), "seconds": seconds}
        self.epochs.append(row | {"is_best": int(is_best)})
        write_file(self.folder / EPOCHS_FILE, csv_bytes(pd.DataFrame(self.epochs), missing="nan"))
        return is_best
