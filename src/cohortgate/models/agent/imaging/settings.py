"""How a model's file names a classifier or a segmenter."""

from collections.abc import Mapping
from typing import Annotated, Literal

from pydantic import Field, JsonValue, PositiveInt

from cohortgate.core.validation import File, Settings
from cohortgate.models.agent.tool import ToolError

OPERATING_POINT = 0.5


class NetworkSettings(Settings):
    factory: Annotated[str, Field(pattern=r"^\w+(\.\w+)+$")]
    """The import path of a torch module's class, or of a function that builds one.

    It is run as code, so name only what you trust.
    """
    arguments: dict[str, JsonValue] = Field(default_factory=dict)
    """The factory's arguments, such as `{weights: densenet121-res224-all}`."""
    weights: File | None = None
    """A file with a state dict, such as `unet.pt`, for a factory that does not load its own."""
    weights_key: str | None = None
    """The state dict's key, such as `state_dict`, if it is inside a checkpoint."""
    labels: list[str] | None = None
    """A name for each output, or a blank for one to leave out.

    By default they are the module's `pathologies` or `targets`. The cardiothoracic ratio needs `Heart`, `Left
    Lung` and `Right Lung`.
    """
    size: PositiveInt = 224
    """The side of the square input, in pixels."""
    square: Literal["pad", "crop"] = "pad"
    """How a film is made square, since it is never stretched.

    `pad` adds black, and `crop` keeps the centre. Only a classifier may crop.
    """
    returns: Literal["logits", "probabilities"] | None = None
    """Whether the network gives `logits` or `probabilities`.

    By default a classifier gives probabilities and a segmenter logits, as in torchxrayvision. An output that
    does not fit is an error.
    """
    channels: Literal["independent", "exclusive"] = "independent"
    """`independent` applies a sigmoid to each output, and `exclusive` a softmax over them all."""
    device: str = "auto"
    """The torch device, such as `cpu` or `cuda:0`."""


def configured(networks: Mapping[str, NetworkSettings | None], role: str) -> NetworkSettings:
    if (settings := networks[role]) is None:
        raise ToolError(f"No {role} is configured. Set `{role}` in the agent's model file.")
    return settings
