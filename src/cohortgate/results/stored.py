"""Read back a versioned JSON document that cohortgate wrote."""

from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from cohortgate.core.errors import InputError
from cohortgate.formats.documents import read_json

Document = TypeVar("Document", bound=BaseModel)


def read_stored(path: Path, model: type[Document], *, remedy: str) -> Document:
    """Read a document, and refuse a `schema_version` newer than the model's default."""
    content, known = read_json(path), model.model_fields["schema_version"].default
    version = content.get("schema_version") if isinstance(content, dict) else None
    if not isinstance(version, int):
        raise InputError(f"{path} has no schema_version, so cohortgate did not write it. {remedy}")
    if version > known:
        raise InputError(
            f"{path} has schema version {version}, and this release reads up to {known}. Upgrade cohortgate."
        )
    try:
        return model.model_validate(content)
    except ValidationError as error:
        problem = error.errors()[0]
        place = ".".join(map(str, problem["loc"]))
        raise InputError(
            f"{path} is damaged or of another kind ({place}: {problem['msg']}). {remedy}"
        ) from None
