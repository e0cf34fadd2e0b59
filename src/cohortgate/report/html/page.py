"""Fill a template. Everything that goes into one is escaped, so users' text stays text."""

import base64
import hashlib
from collections.abc import Mapping
from functools import cache
from importlib.resources import files
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from cohortgate.core.printable import printable
from cohortgate.formats.storage.ownership import opens_with
from cohortgate.report.html.svg import mark_path, sample_path
from cohortgate.report.html.typeset import typeset


class Page(bytes):
    """A page's HTML, with the records that were drawn in it."""

    content: Mapping[str, object]


def render(template: str, **content: object) -> Page:
    text = _environment().get_template(template).render(content).replace("\r\n", "\n")
    page = Page(typeset(printable(text, keep="\n\t")).encode(errors="backslashreplace"))
    page.content = content
    return page


def is_own_page(path: Path, title: str = "") -> bool:
    """Return whether a file is one of these pages, with a title that starts as the pattern `title` does."""
    policy = "default-src 'none'; img-src data:; style-src 'unsafe-inline'; script-src 'sha256-"
    return opens_with(path, f'<!doctype html>\n(?:<.*\n)*?<meta .*"{policy}.*\n<title>{title}')


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    # The page's policy lets the browser run this script and no other, and fetch nothing.
    script = (files(__package__) / "templates" / "sort.js").read_text(encoding="utf-8")
    environment.globals["script_hash"] = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    environment.globals.update(mark_path=mark_path, sample_path=sample_path)
    return environment
