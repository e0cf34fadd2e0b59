"""Keep each run's composed configuration, so that an unchanged run waits for neither Hydra nor its task.

Only the configuration is kept. The data and the models that it names are hashed anew every time.
"""

import re
from contextlib import suppress
from pathlib import Path

from pydantic import ValidationError

from cohortgate.core.errors import InputError
from cohortgate.core.hashing import digest, file_digest
from cohortgate.core.record import Record
from cohortgate.execution.own_source import source_digest
from cohortgate.formats.storage.atomic import write_file
from cohortgate.pipeline.runs.content import files_under
from cohortgate.pipeline.runs.plan import Plan, RunConfig, files_in_options
from cohortgate.pipeline.runs.project import CONF, OUTPUTS, PARAMS, STAGES
from cohortgate.results.registry import NAMES

_FOLDER = OUTPUTS / ".composed"
_REACHES_OUTSIDE = re.compile(rb"\$\{[^}]*:|searchpath|\.\./")
"""A resolver such as `${oc.env:DATA}`, or a way to a file of configuration outside conf/."""


class Composed(Record):
    config: RunConfig
    option_files: list[str]
    sources: str | None
    """The hash of all that it was composed from, if that is known."""

    def plan(self) -> Plan:
        return Plan.of(self.config, self.option_files)


def composed(name: str) -> Composed:
    """Return a run's configuration as params.yaml and conf/ have it now."""
    path, sources = _FOLDER / f"{digest(name)[:16]}.json", _sources()
    with suppress(OSError, ValidationError):
        last = Composed.model_validate_json(path.read_bytes())
        if sources and last.sources == sources:
            return last

    from cohortgate.pipeline.runs.config import compose

    config, _ = compose(name)
    found = Composed(config=config, option_files=files_in_options(config), sources=sources)
    if sources and _is_all_hashed(config) and sources == _sources():  # A file may have been saved meanwhile.
        with suppress(InputError):  # The next stage composes it again.
            write_file(path, found.model_dump_json())
    return found


def _is_all_hashed(config: RunConfig) -> bool:
    """Return whether a run uses neither a plug-in's code nor rules that it names by their full path."""
    return config.task in NAMES and not Path(config.rules_name or "").anchor


def _sources() -> str | None:
    """Return a hash of the configuration's files and of cohortgate, or None if more than those may count."""
    with suppress(OSError):
        files = {PARAMS, *files_under(CONF), *CONF.rglob("*.yaml")}  # Hydra reads hidden files too.
        if not any(_REACHES_OUTSIDE.search(path.read_bytes()) for path in files):
            return digest([source_digest(), {str(path): file_digest(path) for path in [*files, STAGES]}])
    return None
