"""Find the code behind a model or a task, so that its work is done again when it changes.

The unit is a top-level module or a whole package, since a package may load its own modules by names that it
computes. Imports are followed through the user's code, which is all that is not installed or Python's own.
"""

import importlib.util
import os
import re
import sys
import sysconfig
from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from importlib import metadata
from importlib.machinery import FileFinder, ModuleSpec, SourceFileLoader
from pathlib import Path

from cohortgate.core.errors import InputError
from cohortgate.core.hashing import digest, file_digest
from cohortgate.execution.own_source import source_digest
from cohortgate.execution.plugins import ESTIMATOR_GROUP, find_plugin, package_of
from cohortgate.pipeline.runs.content import files_at, files_under, named_paths
from cohortgate.pipeline.runs.imports import read_imports
from cohortgate.pipeline.runs.pickles import SUFFIXES, pickled_names
from cohortgate.results.registry import NAMES

_OWN_PACKAGE = "cohortgate"
_ROOTS = (Path(), Path("src"))
_IMPORT_PATH = re.compile(r"(\w+)[.:](\w+)(?:[.:]\w+)*")
_MODEL_IMPORT = re.compile(r"from (cohortgate\.models\.\w+)")
_SCRIPT = re.compile(r"(?:python\S* +)?(.+?\.py)(?:[: ].*)?")


def allow_project_imports() -> None:
    """Let a `_target_` name a module in the project's root."""
    if str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))


def targets_in(value: object, key: object = None) -> Iterator[str]:
    """Yield the code that a configuration names, at any depth, as import paths and as paths on disk."""
    if isinstance(value, Mapping):
        for own, item in value.items():
            yield from targets_in(item, own)
    elif isinstance(value, list):
        for item in value:
            yield from targets_in(item)
    elif key == "_target_":
        yield str(value)
    elif isinstance(value, str):
        # A factory that is not installed is reported by what calls it, with the extra to install.
        if (key == "factory" and _target_files(value)) or _users_module(value, _ROOTS):
            yield value
        for location in named_paths(_script(value) or value):
            files = files_at(location, source=str(key))
            if any(file.suffix == ".py" for file in files):
                yield location if _is_path(location) else f"./{location}"
            pickled = (name for file in files if file.suffix in SUFFIXES for name in pickled_names(file))
            yield from (name for name in dict.fromkeys(pickled) if _users_module(name, _ROOTS))


def code_files(target: str, *, source: str) -> list[Path]:
    """Return the files of a target and of all that they load, in the same order in every clone."""
    if _is_path(target):
        files = [file.absolute() for file in files_at(target, source=source) if file.suffix == ".py"]
        return _with_imports(files, Path(os.path.commonpath([file.parent for file in files] or [Path()])))
    if not (files := _target_files(target)):
        raise InputError(
            f"{source}: no module holds {target}. Write it as module.function, importable from here."
        )
    return files if target.startswith(f"{_OWN_PACKAGE}.") else _with_imports(files)


def scoring_code(task: str) -> dict[str, str]:
    """Return a hash for each package that scores a task: cohortgate's part, and any plug-ins."""
    sources = {_OWN_PACKAGE: source_digest(task)}
    if task not in NAMES:
        for entry in [find_plugin(task), *metadata.entry_points(group=ESTIMATOR_GROUP)]:
            files = _with_imports(_package(entry.module.partition(".")[0]))
            sources.setdefault(package_of(entry), digest([file_digest(path) for path in files]))
    return {package: digest([metadata.version(package), source]) for package, source in sources.items()}


def _is_path(target: str) -> bool:
    return "/" in target or target.endswith(".py")


def _script(text: str) -> str | None:
    """Return the file in `file.py`, `file.py:name` or `python file.py`."""
    return found[1] if (found := _SCRIPT.fullmatch(text)) else None


def _target_files(target: str) -> list[Path]:
    """Return the files of an import path's package, installed or not."""
    if not (found := _IMPORT_PATH.fullmatch(target)):
        return []
    return _own_model(".".join(target.split(".")[:3])) if found[1] == _OWN_PACKAGE else _package(found[1])


def _own_model(module: str) -> list[Path]:
    """Return the files of a shipped model and of the models that it imports, but none of the spine's."""
    modules, files = [module], []
    for name in modules:
        with suppress(ImportError):
            files += _sources(spec) if (spec := importlib.util.find_spec(name)) else []
        imported = {other for file in files for other in _MODEL_IMPORT.findall(file.read_text("utf-8"))}
        modules += sorted(imported - set(modules))
    return files


def _package(name: str) -> list[Path]:
    """Return a top-level package's files. An installed copy counts only if it differs."""
    copies: dict[tuple[str, ...], list[Path]] = {}
    for files in map(_sources, _specs(name, _ROOTS)):
        copies.setdefault(tuple(map(file_digest, files)), files)
    return [file for files in copies.values() for file in files]


def _with_imports(files: list[Path], *beside: Path) -> list[Path]:
    """Return the files, then the user's code that they load. `beside` is a script's own folder."""
    found: dict[Path, Path] = {}
    waiting, folders = deque(files), dict.fromkeys([*_ROOTS, *beside])
    modules: dict[str, int] = {}  # How many folders each was looked for in, since any file may add one.
    while waiting:
        file = waiting.popleft()
        if file.resolve() not in found:
            found[file.resolve()] = file
            if _is_users(file):
                imports = read_imports(file)
                texts = dict.fromkeys(imports.strings)
                paths = (Path(own).absolute() for own in map(_script, texts) if own)
                scripts = list(filter(os.path.isfile, paths))  # Path.is_file raises for a long text.
                folders |= dict.fromkeys([*imports.folders, *(script.parent for script in scripts)])
                named = filter(None, (_users_module(text, folders) for text in texts))
                modules |= {name: modules.get(name, 0) for name in [*imports.modules, *named]}
                near = (_in_folder(name, folder) for folder, name in imports.relative)
                waiting += [*scripts, *(path for spec in near if spec for path in _sources(spec))]
        if not waiting:
            for name in [name for name, searched in modules.items() if searched < len(folders)]:
                modules[name] = len(folders)
                waiting += [path for spec in _users_specs(name, folders) for path in _sources(spec)]
    return list(found.values())


def _users_module(text: str, folders: Iterable[Path]) -> str | None:
    """Return the module of `module.name` or `module:name`, if it is the user's and has that name."""
    if found := _IMPORT_PATH.fullmatch(text):
        module, name = found.groups()
        for spec in _users_specs(module, folders):
            if any(_in_folder(name, Path(folder)) for folder in spec.submodule_search_locations or ()):
                return module
            source = Path(spec.origin).read_text("utf-8", "replace") if spec.origin else ""
            if re.search(rf"\b{name}\b|import \*", source):
                return module
    return None


def _users_specs(name: str, folders: Iterable[Path]) -> list[ModuleSpec]:
    specs = _specs(name, folders) if name.isidentifier() and name != _OWN_PACKAGE else []
    return [spec for spec in specs if any(map(_is_users, _places(spec)))]


def _is_users(path: Path) -> bool:
    is_installed = not {"site-packages", "dist-packages"}.isdisjoint(path.parts)
    return not is_installed and not path.is_relative_to(sysconfig.get_path("stdlib"))


def _specs(name: str, folders: Iterable[Path]) -> list[ModuleSpec]:
    """Return all that a top-level name may import. A bare folder, such as `mlflow/`, hides nothing."""
    importable = next(filter(None, (finder.find_spec(name, None) for finder in sys.meta_path)), None)
    specs = [spec for spec in [*(_in_folder(name, folder) for folder in folders), importable] if spec]
    return [spec for spec in specs if spec.origin] or specs


def _in_folder(name: str, folder: Path) -> ModuleSpec | None:
    """Find a module in one folder. The finder is new, since Python's remember what a folder held."""
    return FileFinder(str(folder.absolute()), (SourceFileLoader, [".py"])).find_spec(name)


def _places(spec: ModuleSpec) -> list[Path]:
    if spec.submodule_search_locations is not None:
        return [Path(folder) for folder in spec.submodule_search_locations]
    return [Path(spec.origin)] if spec.origin and spec.has_location else []


def _sources(spec: ModuleSpec) -> list[Path]:
    files = (file for place in _places(spec) for file in sorted(files_under(place)))
    return [file for file in files if (file.suffix == ".py" or str(file) == spec.origin) and file.is_file()]
