"""The page of the Python API, from signatures and docstrings."""

import inspect
from collections.abc import Callable, Iterator
from functools import cached_property
from importlib import import_module

from manual import docstrings
from manual.markdown import prose, table

_OPENING = """# Python API

[In a notebook](notebook.md) shows these at work, and [plug-ins](plugins.md) has examples of
`cohortgate.plugin`."""
_MODULES = ("cohortgate", "cohortgate.training", "cohortgate.plugin")


def page() -> str:
    parts, seen = [_OPENING], set()
    for module in map(import_module, _MODULES):
        parts.append(f"## {module.__name__}")
        for name in sorted(module.__all__, key=lambda name: (name[0].isupper(), name)):
            value = getattr(module, name)
            if (inspect.isclass(value) or inspect.isfunction(value)) and value not in seen:
                seen.add(value)
                parts += [f"### {name}", *_entry(name, value)]
    return "\n\n".join(parts)


def _entry(name: str, value: Callable[..., object]) -> Iterator[str]:
    if not inspect.isclass(value):
        yield f"```py\n{_call(name, value)}\n```"
    yield prose(inspect.cleandoc(value.__doc__ or ""))
    if inspect.isclass(value) and (rows := [(f"`{own}`", prose(text)) for own, text in _members(value)]):
        yield table(["Member", "Meaning"], rows)


def _members(cls: type) -> Iterator[tuple[str, str]]:
    """Yield the public attributes and methods that have a docstring."""
    yield from (pair for pair in docstrings.of_attributes(cls).items() if not pair[0].startswith("_"))
    owners = [owner for owner in reversed(cls.__mro__) if owner.__module__.startswith("cohortgate.")]
    for name, member in {name: member for owner in owners for name, member in vars(owner).items()}.items():
        function = getattr(member, "__func__", member)
        is_method = inspect.isfunction(function)
        is_shown = name == "__init__" or not name.startswith("_")
        if is_shown and (is_method or isinstance(member, property | cached_property)) and function.__doc__:
            called = cls.__name__ if name == "__init__" else name
            yield _call(called, function) if is_method else name, function.__doc__


def _call(name: str, function: Callable[..., object]) -> str:
    """Return a signature without its types, whose spelling differs between versions of Python."""
    parameters = inspect.signature(function).parameters.values()
    shown = [own.replace(annotation=own.empty) for own in parameters if own.name not in ("self", "cls")]
    return f"{name}{inspect.Signature(shown)}"
