"""How the running cohortgate was installed, so that CI can install the same one."""

import json
import re
from importlib import metadata
from pathlib import Path
from urllib.parse import urlencode, urlsplit
from urllib.request import url2pathname

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from cohortgate.core.errors import InputError, listing
from cohortgate.pipeline.scaffold.place import ProjectPlace


def requirement(package: str, extra: str | None = None, *, place: ProjectPlace | None = None) -> str:
    """Return a requirements line with the package's address or file. PyPI may have another by its name."""
    installed, extras = metadata.distribution(package), f"[{extra}]" if extra else ""
    origin = json.loads(installed.read_text("direct_url.json") or "{}")
    if "url" not in origin:
        name = canonicalize_name(package).replace("-", "_")
        return f"./wheels/{name}-{installed.version}-py3-none-any.whl{extras}"
    address, marks = origin["url"], {}
    if vcs := origin.get("vcs_info"):
        # Older versions of pip refuse such an address with no host.
        address = f"{vcs['vcs']}+{address.replace('file:///', 'file://localhost/')}@{vcs['commit_id']}"
    elif place and address.startswith("file:") and "subdirectory" not in origin:
        path = place.config_path(Path(url2pathname(urlsplit(address).path)))
        # Inside the repository, every clone has it.
        if re.fullmatch(r"[\w.][\w./+-]*", path):
            return f"./{path}{extras}"
    if sha256 := origin.get("archive_info", {}).get("hashes", {}).get("sha256"):
        marks["sha256"] = sha256
    if "subdirectory" in origin:
        marks["subdirectory"] = origin["subdirectory"]
    return f"{package}{extras} @ {address}{'#' if marks else ''}{urlencode(marks, safe='/')}"


def is_out_of_reach(line: str, place: ProjectPlace) -> bool:
    """Return whether a requirements line names a file that a clone of the repository would lack."""
    return "file://" in line or (line.startswith("./") and not (place.root / line.partition("[")[0]).exists())


def require_extra(extra: str) -> None:
    if lacking := sorted({name for name in _packages_of(extra) if not _is_installed(name)}):
        raise InputError(
            f"This needs the extra `{extra}`, which is not installed: {listing(lacking)} cannot be found. "
            f"Run: pip install '{requirement('cohortgate', extra)}'"
        )


def _packages_of(extra: str) -> list[str]:
    """Return the packages of an extra. The build has already expanded the extras that it names."""
    needs = map(Requirement, metadata.requires("cohortgate") or [])
    return [need.name for need in needs if need.marker and need.marker.evaluate({"extra": extra})]


def _is_installed(package: str) -> bool:
    return any(metadata.distributions(name=package))
