"""See that the project's own store has every result, without the seconds that MLflow takes to load.

After publishing, a hash of the results and of the store's file is kept. While both have the same bytes,
publishing again would do nothing. A store that MLFLOW_TRACKING_URI names is always asked.
"""

from collections.abc import Iterable
from contextlib import suppress
from importlib import metadata
from pathlib import Path

from cohortgate.core.errors import InputError
from cohortgate.core.hashing import digest, file_digest
from cohortgate.execution.own_source import source_digest
from cohortgate.formats.storage.atomic import write_file
from cohortgate.pipeline.runs.content import files_under
from cohortgate.pipeline.runs.project import BASELINES, OUTPUTS, PARAMS, STAGE_RUNS, TRAINING, UNSENT
from cohortgate.pipeline.tracking.address import is_own_store, project_root

_RECEIPT = OUTPUTS / ".published"


def publish_unless_done() -> None:
    """Log the stages' results to MLflow, unless the receipt shows that it has them."""
    results = _results() if is_own_store() else None
    with suppress(OSError):
        if results and _RECEIPT.read_bytes() == _receipt(results) and not _has_unsent():
            print("Every result is already in MLflow.")
            return

    from cohortgate.pipeline.tracking.delivery import publish_reproduced

    if publish_reproduced() and results:
        with suppress(OSError, InputError):  # With no receipt, the store is asked next time.
            write_file(_RECEIPT, _receipt(results))


def _results() -> str | None:
    """Return a hash of all that publishing reads, or None if some of it cannot be read."""
    read = [PARAMS, BASELINES, TRAINING, *STAGE_RUNS.glob("*/results"), *STAGE_RUNS.glob("*/comparison")]
    with suppress(OSError):
        return digest([_hashes(read), source_digest(), metadata.version("mlflow")])
    return None


def _receipt(results: str) -> bytes:
    """Return a hash of the results and the store. Its path counts, since a moved store must be mended."""
    store = [project_root() / f"mlflow.db{suffix}" for suffix in ("", "-wal", "-journal")]
    return digest([results, _hashes(store)]).encode()


def _hashes(paths: Iterable[Path]) -> dict[str, str]:
    return {str(file): file_digest(file) for path in paths if path.exists() for file in files_under(path)}


def _has_unsent() -> bool:
    return any((project_root() / UNSENT).glob("[!.]*"))
