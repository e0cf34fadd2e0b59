"""Read what a Python file loads, without running it."""

import ast
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from os.path import normpath
from pathlib import Path

_IMPORTERS = {"import_module", "__import__", "run_module", "resolve_name"}
_PATH_CHANGERS = ("path.insert", "path.append", "path.extend", "addsitedir")
_JOINERS = {"Path", "join", "joinpath", "str", "fspath", "resolve", "absolute", "abspath", "realpath"}


@dataclass
class Imports:
    modules: list[str] = field(default_factory=list)
    """The top-level names that it imports."""
    relative: list[tuple[Path, str]] = field(default_factory=list)
    """A folder, and a name that it imports from there."""
    folders: list[Path] = field(default_factory=list)
    """What it adds to `sys.path`."""
    strings: list[str] = field(default_factory=list)
    """Its literals and the paths that it builds, any of which may name code."""


def read_imports(path: Path) -> Imports:
    found = Imports()
    try:
        nodes = list(ast.walk(ast.parse(path.read_bytes())))
    except (SyntaxError, ValueError, OSError):
        return found  # Calling the model reports this, with its line.
    known, docstrings = {"__file__": str(path)}, {node.value for node in nodes if isinstance(node, ast.Expr)}
    for node in nodes:
        match node:
            case ast.Assign([ast.Name(name)], value) | ast.AnnAssign(ast.Name(name), _, ast.expr() as value):
                if text := _text(value, known):
                    known.setdefault(name, text)
    for node in nodes:
        match node:
            case ast.Import(names):
                found.modules += [alias.name.partition(".")[0] for alias in names]
            case ast.ImportFrom(str(module), _, 0):
                found.modules.append(module.partition(".")[0])
            case ast.ImportFrom(module, names, level) if level <= len(path.parents):
                inner = [module.partition(".")[0]] if module else [alias.name for alias in names]
                found.relative += [(path.parents[level - 1], name) for name in ["__init__", *inner]]
            case ast.Call(ast.Name(name) | ast.Attribute(_, name)) if name in _IMPORTERS:
                found.modules += [text.replace(":", ".").partition(".")[0] for text in _texts(node, known)]
            case ast.Call(ast.Attribute() as method) if ast.unparse(method).endswith(_PATH_CHANGERS):
                found.folders += map(Path, _texts(node, known))
            case ast.AugAssign(ast.Attribute(ast.Name("sys"), "path")):
                found.folders += map(Path, _texts(node, known))
        if node not in docstrings and (text := _text(node, known)):
            found.strings.append(text)
    return found


def _texts(node: ast.AST, known: Mapping[str, str]) -> Iterator[str]:
    """Yield the values of the largest parts of an expression that are known."""
    for child in ast.iter_child_nodes(node):
        yield from [text] if (text := _text(child, known)) else _texts(child, known)


def _text(node: ast.AST, known: Mapping[str, str]) -> str | None:
    """Return the value of a literal, or of a path that is built from literals and `__file__`."""
    match node:
        case ast.Constant(str(text)):
            return text if "\0" not in text else None
        case ast.Name(name):
            return known.get(name)
        case ast.BinOp(left, ast.Div(), right):
            return _joined([left, right], known)
        case ast.Attribute(inner, "parent"):
            return _above(inner, 1, known)
        case ast.Subscript(ast.Attribute(inner, "parents"), ast.Constant(int(index))):
            return _above(inner, index + 1, known)
        case ast.Call(ast.Name("dirname") | ast.Attribute(_, "dirname"), [inner]):
            return _above(inner, 1, known)
        case ast.Call(ast.Attribute(inner, "with_name"), [other]):
            return _joined([ast.Attribute(inner, "parent"), other], known)
        case ast.Call(ast.Attribute(inner, name), parts) if name in _JOINERS and _text(inner, known):
            return _joined([inner, *parts], known)
        case ast.Call(ast.Name(name) | ast.Attribute(_, name), parts) if name in _JOINERS:
            return _joined(parts, known)
    return None


def _joined(nodes: list[ast.expr], known: Mapping[str, str]) -> str | None:
    parts = [text for node in nodes if (text := _text(node, known))]
    return normpath(Path(*parts)) if parts and len(parts) == len(nodes) else None


def _above(node: ast.expr, levels: int, known: Mapping[str, str]) -> str | None:
    return (text := _text(node, known)) and normpath(Path(text, *[".."] * levels))
