"""Fetch the Indiana University chest X-ray collection.

Open-i's own archives do not say which image is the frontal one, so this reads the copy on Kaggle that does.
"""

import re
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from io import BytesIO
from pathlib import Path
from urllib.parse import quote

import httpx
from PIL import Image

from cohortgate.core.errors import InputError, listing
from cohortgate.formats.storage.atomic import write_file
from cohortgate.formats.tables.delimited import read_delimited
from cohortgate.formats.text import decode
from cohortgate.tasks.retrieval.reports import (
    INDIANA_TABLES,
    REPORTS,
    Report,
    image_key,
    read_reports,
    write_reports,
)
from cohortgate.tasks.vlm.corpus import web
from cohortgate.tasks.vlm.corpus.download import Download

URL = "https://www.kaggle.com/api/v1/datasets/download/raddar/chest-xrays-indiana-university"
_PAGE = "https://www.kaggle.com/datasets/raddar/chest-xrays-indiana-university"
_REMOTE_IMAGES = "images/images_normalized"


def download(
    folder: Path, *, first: int = 0, ids: Sequence[str] = (), url: str = URL, dry_run: bool = False
) -> Iterator[Download]:
    """Make reports.csv, then fetch the `first` frontal images and those of `ids`. A failure ends it."""
    with httpx.Client(follow_redirects=True, timeout=60) as client:

        def obtain(remote: str, target: Path) -> Download:
            if target.is_file():
                return Download(target, "present")
            if dry_run:
                return Download(target, "to fetch")
            _fetch(client, f"{url.rstrip('/')}/{quote(remote, safe='')}", target)
            return Download(target, "fetched")

        if (folder / REPORTS).is_file():
            yield Download(folder / REPORTS, "present")
        else:
            tables = [obtain(name, folder / name) for name in INDIANA_TABLES]
            yield from tables
            if any(table.state == "to fetch" for table in tables):
                return
            if not dry_run:
                write_reports(folder / REPORTS, read_reports(folder))
        for name in _file_names(read_reports(folder), first, ids):
            yield obtain(f"{_REMOTE_IMAGES}/{name}", folder / "images" / name)


def _file_names(reports: Sequence[Report], first: int, ids: Sequence[str]) -> list[str]:
    pictured = [report for report in reports if report.filename]
    known = {image_key(name): report for report in pictured for name in (report.uid, report.image_id)}
    if unknown := [name for name in ids if image_key(name) not in known]:
        raise InputError(f"No report has a frontal image called {listing(unknown)}. Check the ids.")
    names = [report.filename for report in (*pictured[:first], *(known[image_key(name)] for name in ids))]
    if odd := [name for name in names if Path(name).name != name or not name.endswith(".png")]:
        raise InputError(f"These are not plain names of PNG files: {listing(odd)}. Correct the table.")
    return list(dict.fromkeys(names))


def _fetch(client: httpx.Client, url: str, target: Path) -> None:
    """Download a file, and save it only if it can be read, since the source publishes no checksums."""
    try:
        content = web.fetch(client, url)
        if zipfile.is_zipfile(BytesIO(content)):  # Kaggle zips its larger files.
            archive = zipfile.ZipFile(BytesIO(content))
            (member,) = (name for name in archive.namelist() if Path(name).name == target.name)
            content = archive.read(member)
        if target.suffix == ".png":
            Image.open(BytesIO(content)).verify()
        else:
            read_delimited(decode(content, source="what was sent"), "what was sent", ["uid"])
    except (ValueError, OSError, SyntaxError, zipfile.BadZipFile, zlib.error) as error:
        cause = re.sub(r"<_io.BytesIO .*>", "that was sent", str(error)).rstrip(".")
        raise InputError(
            f"{target} was not fetched: {cause}. You can also get it from {_PAGE}, save it there, and run "
            "the command again."
        ) from None
    write_file(target, content)
