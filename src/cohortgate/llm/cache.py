"""Replies on disk, one file each, so that a killed run loses none that it finished."""

import hashlib
import json
import tempfile
from dataclasses import asdict
from pathlib import Path

from pydantic import ValidationError

from cohortgate.core.errors import InputError
from cohortgate.formats.storage.atomic import write_file
from cohortgate.llm.messages import Question, Reply
from cohortgate.llm.spec import ModelSpec
from cohortgate.llm.weights import folder_version

_FORMAT = 1
# Listed by exception, so that a new setting is part of the key until it is known to change no answer.
_NOT_IN_KEY = {"api_key_env", "price_in", "price_out", "allow_floating", "max_retries", "timeout_s", "vendor"}


class ReplyCache:
    def __init__(self, folder: Path, spec: ModelSpec) -> None:
        self._folder = folder
        weights = folder_version(spec.model_id) if spec.provider == "local" else None
        self._model = [_FORMAT, spec.model_dump(exclude=_NOT_IN_KEY, exclude_none=True), weights]

    def entry(self, question: Question) -> Path:
        images = [hashlib.sha256(image).hexdigest() for image in question.images]
        asked = [self._model, question.system, question.prompt, images, question.trial]
        if question.tools or question.rounds:
            asked.append([asdict(offer) for offer in question.tools])
            asked.append([past.model_dump(mode="json") for past in question.rounds])
        digest = hashlib.sha256(json.dumps(asked, sort_keys=True).encode()).hexdigest()
        return self._folder / digest[:2] / f"{digest}.json"

    def read(self, entry: Path) -> Reply | None:
        """Return the stored reply. A damaged or blank entry counts as none, and is replaced."""
        try:
            reply = Reply.model_validate_json(entry.read_bytes()).without_thoughts()
        except (FileNotFoundError, NotADirectoryError, ValidationError):
            return None
        except OSError as error:
            raise InputError(f"{entry} cannot be read: {error.strerror}. Check its permissions.") from None
        return None if reply.is_blank else reply.model_copy(update={"cached": True})

    def write(self, entry: Path, reply: Reply) -> None:
        """Store a reply, unless it is blank: that is often the server's hiccup, and must not last."""
        if not reply.is_blank:
            write_file(entry, reply.model_dump_json(exclude={"cached", "cost_usd"}))

    def check_writable(self) -> None:
        """Refuse a folder that cannot be written, before an answer is paid for that could not be kept."""
        try:
            self._folder.mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=self._folder).close()
        except OSError as error:
            raise InputError(
                f"{self._folder} cannot hold the cache: {error.strerror}. Name another folder."
            ) from None
