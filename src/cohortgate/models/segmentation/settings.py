"""What a model's file may say."""

from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, PositiveInt, model_validator

from cohortgate.core.validation import Number, Settings


def _rising(limits: tuple[float, float]) -> tuple[float, float]:
    if limits[0] >= limits[1]:
        raise ValueError("give the lower limit first, and then a higher one")
    return limits


Intensity = Literal["stored", "zscore"] | Annotated[tuple[Number, Number], AfterValidator(_rising)]
"""The values as they are, standardised over each volume, or clipped to two limits that become 0 and 1."""


class Inference(Settings):
    weights: str
    """The file of weights, such as `checkpoints/v3.pt`. With `network` it is a state dict, which is loaded
    with `weights_only`. Otherwise it is a `torch.export` archive if its name ends in `.pt2`, and TorchScript
    if not."""
    network: Any = None
    """The class that a state dict belongs to, or a function that builds it, such as `{_target_:
    my_models.UNet, classes: 5}`."""
    weights_key: str | None = None
    """The key of the state dict in a checkpoint that holds more, such as `state_dict`."""
    intensity: Intensity
    """How the images were scaled in training. `stored` leaves them alone, `zscore` standardises each volume
    and channel, and limits such as `[-1000, 1000]` clip the values and scale them to run from 0 to 1. For PNG
    slices that were divided by 255, give `[0, 255]`."""
    size: tuple[PositiveInt, PositiveInt] | None = None
    """Resizes each slice to this size, such as `[256, 256]`, bilinearly and with anti-aliasing. The
    prediction returns to the image's size by nearest neighbour. By default, slices keep their size."""
    window: tuple[PositiveInt, PositiveInt, PositiveInt] | None = None
    """Predicts in 3D, in windows of this size, such as `[96, 96, 96]`. A smaller volume is padded with its
    lowest value."""
    overlap: Annotated[Number, Field(ge=0, lt=1)] = 0.5
    """The least share by which windows overlap, such as `0.25`. Their probabilities are averaged with
    Gaussian weights, whose sigma is an eighth of the window."""
    returns: Literal["logits", "probabilities"] = "logits"
    """Whether the network returns `logits` or `probabilities`. Logits get a softmax, with the background
    first. A single channel gets a sigmoid instead, and is label 1."""
    channels: Literal["exclusive", "independent"] = "exclusive"
    """With `exclusive`, each voxel has one class, and the first channel is the background. With
    `independent`, there is no background channel, and each label from 1 gets its own sigmoid. That needs
    `save: probabilities`."""
    save: Literal["labels", "probabilities"] = "labels"
    """With `labels`, the most probable class of each voxel is saved in `<case>.nii.gz`. With `probabilities`,
    each class is saved in `<case>/<class>.nii.gz`, to be scored with `eval.threshold`."""
    names: dict[PositiveInt, Annotated[str, Field(pattern=r"^[^./\\][^/\\]*$")]] = Field(default_factory=dict)
    """Names for the files of probabilities, such as `{1: liver}`. By default they are the label numbers."""
    split: str | None = None
    """Predicts only this split of the cohort table, such as `test`, instead of every case."""
    any_depth: bool = False
    """With `true`, the number of PNG slices may differ from the reference's, and that axis is resized too."""
    batch_size: PositiveInt = 1
    """How many slices or windows to predict at a time, such as `16`."""
    device: str = "auto"
    """The torch device, such as `cpu`. `auto` takes CUDA if it is there, and otherwise the CPU. Naming a
    device that is absent is an error."""

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.size and self.window:
            raise ValueError("`size` resizes slices, and `window` predicts in 3D. Keep one")
        if self.channels == "independent" and self.save == "labels":
            raise ValueError("independent channels may overlap. Set `save: probabilities`")
        return self


class Stitching(Settings):
    source: str
    """The folder of slices, such as `predictions/val`. Their names are like `Patient_01_0000.png`. A missing
    or extra slice is an error."""
    scale: PositiveInt = 1
    """Divides the grey values, so that with `63` the grey 126 is label 2. A value that it does not divide is
    an error."""
    split: str | None = None
    """Predicts only this split of the cohort table, such as `test`, instead of every case."""
    any_depth: bool = False
    """With `true`, the number of PNG slices may differ from the reference's, and that axis is resized too."""
