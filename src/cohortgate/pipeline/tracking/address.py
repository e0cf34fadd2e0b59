"""Where the MLflow store is, and how to speak of it without its password."""

import os
import re
from pathlib import Path
from urllib.parse import urlsplit

from cohortgate.core.errors import InputError

_VARIABLE, _SQLITE = "MLFLOW_TRACKING_URI", "sqlite:///"


def project_root() -> Path:
    """Return the project's real folder, even from the copy in which a queued DVC experiment runs."""
    return Path(os.environ.get("DVC_ROOT", ".")).resolve()


def is_own_store() -> bool:
    return not os.environ.get(_VARIABLE)


def tracking_uri() -> str:
    if is_own_store():
        return f"{_SQLITE}{project_root() / 'mlflow.db'}"
    uri = os.environ[_VARIABLE]
    # Such a password would be cut in two, and its first half shown as a bad port.
    if re.match(r"[\w+]+://[^/?#@]*:[^@]*[/?#\[\]][^@]*@", uri):
        raise InputError(
            f"The password in {_VARIABLE} holds one of / ? # [ ]. Percent-encode it, "
            "or use MLFLOW_TRACKING_USERNAME and MLFLOW_TRACKING_PASSWORD."
        )
    return uri


def is_http() -> bool:
    return tracking_uri().lower().startswith(("http:", "https:"))


def is_sqlite() -> bool:
    return tracking_uri().startswith(_SQLITE)


def is_remote() -> bool:
    """Return whether the store is behind a network, as a tracking server and a database server are."""
    return "://" in tracking_uri() and not tracking_uri().startswith(("sqlite:", "file:"))


def lock_file() -> Path:
    """Return the store's lock file. It lies beside a SQLite file, which several projects may share."""
    uri = tracking_uri()
    database = uri.removeprefix(_SQLITE) if is_sqlite() else project_root() / "mlflow.db"
    return Path(f"{database}.lock")


def shown_uri() -> str:
    return without_secrets(tracking_uri())


def without_secrets(text: str) -> str:
    """Remove the login from any URI in the text, and the store's query, which may hold a password."""
    query = urlsplit(tracking_uri()).query if is_remote() else ""
    return re.sub(r"://[^/]*@", "://", text.replace(f"?{query}", "") if query else text)
