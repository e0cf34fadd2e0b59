"""Find the files of each case: in a folder, as a single file, or by a path pattern."""

import glob
import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple, TypeAlias

from cohortgate.core.errors import InputError, listing

PLACEHOLDER, RATER = "{case}", "{rater}"
_TOKEN = re.compile(r"(\{case\}|\{class\}|\*)")
_TOKEN_OR_RATER = re.compile(r"(\{case\}|\{class\}|\{rater\}|\*)")
_SURROGATE = re.compile("[\ud800-\udfff]")
_OFTEN_IMAGES = (".png", ".dcm")


class CaseFile(NamedTuple):
    """The `path` of one of a case's files, with the structure or the slice that it holds."""

    path: Path
    structure: str | None = None
    """The class that the whole file is."""
    slice: int | None = None


Found: TypeAlias = list[tuple[str, list[CaseFile]]]
Fallbacks: TypeAlias = Sequence[Sequence[str]]


def find_case_files(source: Path | str, suffixes: Sequence[str], fallbacks: Fallbacks = ()) -> Found:
    """Return each case's id and files. Outside a pattern, the id is a name without its suffix.

    A folder with none of `suffixes` gives its files of the first group in `fallbacks` that it has.
    """
    try:
        found = _find(source, suffixes, fallbacks)
    except OSError as error:
        raise InputError(
            f"{source} cannot be read: {error.strerror}. Check the path and its permissions."
        ) from None
    names = [name for case, files in found for name in (case, *(file.structure or "" for file in files))]
    if garbled := [ascii(name) for name in names if _SURROGATE.search(name)]:
        raise InputError(f"{source}: these names are not valid UTF-8: {listing(garbled)}. Rename them.")
    return found


def expanded(source: Path | str) -> Path:
    """Return the path with `~` filled in, which the shell leaves alone inside a quoted pattern."""
    return Path(os.path.expanduser(source))  # noqa: PTH111 (Path's method raises on an unknown user)


def root_of(path: Path) -> Path:
    """Return the folder under which a pattern's files lie. Any other path is its own root."""
    return root_of(path.parent) if _is_pattern(path) else path


def is_one_case(source: Path | str) -> bool:
    """Return whether this is a file, or a pattern with no `{case}`."""
    path = expanded(source)
    return os.path.isfile(path) or (_is_pattern(path) and PLACEHOLDER not in str(path))  # noqa: PTH113 (never raises)


def passed_over(source: Path | str, other_suffixes: Sequence[str]) -> list[str]:
    """Return unread entries that look like cases: files with these suffixes, or `{case}` folders."""
    path = expanded(source)
    if PLACEHOLDER not in str(path):
        if not os.path.isdir(path):  # noqa: PTH112 (never raises)
            return []
        folders = [own for own in _entries(path) if own.is_dir() and os.access(own, os.R_OK)]
        nested = [folder.name for folder in folders if _files(folder, other_suffixes)]
        return sorted([*(case for case, _ in _files(path, other_suffixes)), *nested])
    if PLACEHOLDER not in str(path.parent):
        return []
    level = next(parent for parent in reversed(path.parents) if PLACEHOLDER in parent.name)
    cases = {case for case, found in match_pattern(level) if any(own.path.is_dir() for own in found)}
    return sorted(cases - {case for case, _ in match_pattern(path)})


def match_pattern(pattern: Path) -> Found:
    """Return the files that fit a pattern of `{case}`, `{class}` and `*`, by case."""
    lone = next((p.name for p in pattern.parents if p.name and not _is_pattern(p)), "case")
    cases: dict[str, list[CaseFile]] = {}
    for path, fields in _matches(pattern, _TOKEN):
        cases.setdefault(fields.get("case", lone), []).append(CaseFile(path, fields.get("class")))
    return list(cases.items())


def _matches(pattern: Path, tokens: re.Pattern[str]) -> list[tuple[Path, dict[str, str]]]:
    """Return each path that fits, with its placeholders' text. A repeated placeholder must match alike."""
    parts, exact, seen = tokens.split(pattern.as_posix()), "", set()
    for index, part in enumerate(parts):
        name = part.strip("{}")
        if index % 2 == 0:
            exact += re.escape(part)
        else:
            # Of `{rater}_{case}`, it is the case that may have an underscore of its own.
            text = "[^/]+?" if part == RATER else "[^/]+"
            exact += "[^/]*" if part == "*" else f"(?P={name})" if name in seen else f"(?P<{name}>{text})"
            seen.add(name)
    candidates = glob.glob(re.sub(r"(?<!\[)\*+", "*", "*".join(map(glob.escape, parts[::2]))))  # noqa: PTH207 (may be absolute)
    found = ((path, re.fullmatch(exact, path.as_posix())) for path in sorted(map(Path, candidates)))
    return [(path, match.groupdict()) for path, match in found if match]


def raters_in(pattern: Path) -> set[str]:
    """Return every text that `{rater}` stands for. Elsewhere it is literal, or readers would be merged."""
    return {fields["rater"] for _, fields in _matches(pattern, _TOKEN_OR_RATER)}


def _is_pattern(path: Path) -> bool:
    return bool(_TOKEN.search(str(path))) and not os.path.lexists(path)


def _find(source: Path | str, suffixes: Sequence[str], fallbacks: Fallbacks) -> Found:
    path = expanded(source)
    if _is_pattern(path):
        if found := match_pattern(path):
            return found
        raise InputError(f"No file matches {source}. Check the pattern and the working folder.")
    if path.is_file():
        return [(_stem(path.name, suffixes) or path.stem, [CaseFile(path)])]
    if not path.is_dir():
        raise InputError(
            f"{source} does not exist. Give a folder, a file, or a path pattern with {PLACEHOLDER}."
        )

    # Beside volumes, a PNG is a preview and a DICOM file the scan.
    volumes = [suffix for suffix in suffixes if suffix not in _OFTEN_IMAGES]
    if flat := _files(path, volumes) or _files(path, suffixes):
        return [(case, [CaseFile(file)]) for case, file in flat]
    if nested := _nested(path, volumes):
        if _are_named_for_their_folders(nested):
            return [(case, [CaseFile(file) for _, file in files]) for case, files in nested]
        return [(case, [CaseFile(file, name) for name, file in files]) for case, files in nested]
    if flat := next(filter(None, (_files(path, group) for group in fallbacks)), []):
        return [(case, [CaseFile(file)]) for case, file in flat]
    if (nested := _nested(path, suffixes)) and _are_named_for_their_folders(nested):
        return [(case, [CaseFile(file) for _, file in files]) for case, files in nested]
    every = [own for group in (suffixes, *fallbacks) for own in group if not own.startswith(".seg.")]
    raise InputError(
        f"{source} holds no {listing(every, limit=20)} file. If each case has a folder of its own, "
        f"give a pattern such as {path / PLACEHOLDER / ('labels' + suffixes[0])}."
    )


def _nested(path: Path, suffixes: Sequence[str]) -> list[tuple[str, list[tuple[str, Path]]]]:
    folders = (folder for folder in _entries(path) if folder.is_dir())
    return [(folder.name, files) for folder in folders if (files := _files(folder, suffixes))]


def _are_named_for_their_folders(nested: Sequence[tuple[str, Sequence[tuple[str, Path]]]]) -> bool:
    """Return whether each folder has one file, such as MONAI's `a/a_seg.nii.gz`, which names no structure."""
    return all(len(files) == 1 and f"{files[0][0]}_".startswith(f"{case}_") for case, files in nested)


def _files(folder: Path, suffixes: Sequence[str]) -> list[tuple[str, Path]]:
    return [(stem, entry) for entry in _entries(folder) if (stem := _stem(entry.name, suffixes))]


def _entries(folder: Path) -> list[Path]:
    return sorted(entry for entry in folder.iterdir() if not entry.name.startswith("."))


def _stem(name: str, suffixes: Sequence[str]) -> str | None:
    return next((name[: -len(suffix)] for suffix in suffixes if name.lower().endswith(suffix)), None)
