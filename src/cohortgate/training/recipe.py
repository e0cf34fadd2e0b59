"""The `training` section of params.yaml."""

from typing import Annotated, Any

from pydantic import Field, NonNegativeInt, PositiveInt

from cohortgate.core.validation import Positive, Settings
from cohortgate.models.segmentation.settings import Intensity


class Recipe(Settings):
    experiment: Annotated[str, Field(pattern=r"^\w[\w.-]*$")]
    """The name of this training's folder, such as `hippocampus`. The folders of earlier experiments stay."""
    seeds: Annotated[list[NonNegativeInt], Field(min_length=1)]
    """The random seeds, such as `[0, 1, 2]`. Each trains a network of its own, into the folder
    `seed<seed>`."""
    data: str
    """A folder of NIfTI volumes, such as `data/phantoms`, with `images/` and `labels/`, or `imagesTr/` and
    `labelsTr/`. The names of an image's channels may end in `_0000`, `_0001` and so on."""
    cohort: str | None = None
    """A table with the column `case`, and optionally `patient`, `split` (`train`, `val` or `test`) and
    subgroups. By default it is `cohort.csv` in `data`. Without a table, each case is its own patient."""
    labels: dict[NonNegativeInt, str] | None = None
    """The classes' names, such as `{1: anterior, 2: posterior}`. By default they are those of `dataset.json`
    in `data`. Regions and ignore labels are not supported."""
    test_patients: PositiveInt = 10
    """How many patients to set aside for testing, such as `20`, if the cohort table has no `test` split. A
    hash of their ids chooses them."""
    val_patients: PositiveInt = 4
    """How many patients to set aside for choosing the epoch, such as `8`, if the cohort table has no `val`
    split. A hash of their ids chooses them."""
    intensity: Intensity = "zscore"
    """How to scale the images. `stored` leaves them alone, `zscore` standardises each volume and channel, and
    limits such as `[-1000, 1000]` clip the values and scale them to run from 0 to 1."""
    size: tuple[Annotated[int, Field(ge=16)], Annotated[int, Field(ge=16)]] = (48, 48)
    """The size in pixels to which slices are resized, such as `[256, 256]`."""
    width: PositiveInt = 8
    """The number of features that the U-Net has at full size, such as `16`."""
    epochs: PositiveInt = 10
    """How many times to go through the training slices, such as `50`."""
    batch_size: PositiveInt = 4
    """The number of slices in a batch, such as `8`."""
    lr: Positive = 0.01
    """Adam's peak learning rate, such as `0.001`."""
    device: str = "auto"
    """The torch device, such as `cpu`. `auto` takes CUDA if it is there, and otherwise the CPU. Naming a
    device that is absent is an error."""
    threads: PositiveInt = 1
    """How many CPU threads torch may use, such as `4`."""

    @property
    def settings(self) -> dict[str, Any]:
        """What a seed's result depends on, beside the content of the data."""
        return self.model_dump(mode="json", exclude={"experiment", "seeds", "data", "cohort"})
