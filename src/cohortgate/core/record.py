"""The base of everything that is stored as JSON."""

from pydantic import BaseModel, ConfigDict


class Record(BaseModel):
    """A frozen part of a stored document."""

    model_config = ConfigDict(frozen=True, defer_build=True)
