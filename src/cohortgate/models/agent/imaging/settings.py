"""How a model's file names a classifier or a segmenter."""

from collections.abc import Mapping
from typing import Annotated, Literal

from pydantic import Field, JsonValue, PositiveInt

from cohortgate.core.validation import File, Settings
from cohortgate.models.agent.tool import ToolError

OPERATING_POINT = 0.5


class NetworkSettings(Settings):
    factory: Annotated[str, Field(pattern=r"^\w+(\.\w+)+$")]
    """The import path of a torch module's class, or of a function that builds one."""
    arguments: dict[str, JsonValue] = Field(default_factory=dict)
    weights: File | None = None
    """A state dict, for a factory that does not load its own."""
    weights_key: str | None = None
    labels: list[str] | None = None
    """A name for each output, blank for one to leave out. By default, `pathologies` or `targets`."""
    size: PositiveInt = 224
    """The side of the square input, in pixels."""
    square: Literal["pad", "crop"] = "pad"
    returns: Literal["logits", "probabilities"] | None = None
    """By default probabilities from a classifier and logits from a segmenter, as in torchxrayvision."""
    channels: Literal["independent", "exclusive"] = "independent"
    """A sigmoid for each output, or a softmax over them."""
    device: str = "auto"


def configured(networks: Mapping[str, NetworkSettings | None], role: str) -> NetworkSettings:
    if (settings := networks[role]) is None:
        raise ToolError(f"No {role} is configured. Set `{role}` in the agent's model file.")
    return settings
