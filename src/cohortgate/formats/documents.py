"""JSON, JSON Lines and YAML, read into plain dicts, lists and scalars.

msgspec reads JSON. What it refuses goes to Python's slower parser, which takes NaN and lone surrogates, and
lets us place and explain a fault.
"""

import gc
import json
import math
import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import Any

import msgspec
import yaml
from yaml import MappingNode, MarkedYAMLError, Node, ScalarNode, SequenceNode

from cohortgate.core.errors import InputError
from cohortgate.formats.limits import ALIASED, NESTING
from cohortgate.formats.text import decode, read_bytes, read_content, read_text

_SURROGATE = re.compile(r"\\u[dD][89a-fA-F]")
_ARRAY_OF_OBJECTS = re.compile(r"\s*\[\s*\{")
_MEMBER_START = re.compile(r"[^\s,]")
_NOT_IN_OUTLINE = bytes(set(range(256)) - set(b'[]{}:"'))
_SQUARE_BRACKETS = bytes.maketrans(b"{}", b"[]")
_STRING = re.compile(rb'"[^"]*"')

_YAML_TAG = "tag:yaml.org,2002:"
_YAML_TEXT_TAGS = {"str", "int", "float", "bool", "timestamp", "value", "merge"}
_YAML_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,99}")
# An exponent needs a sign or a point beside it: 1e-3 is a number, but 1e3 may be an id.
_YAML_FLOAT = re.compile(
    r"[-+]?(?:0|[1-9][0-9]*|(?=\.[0-9]))(?:\.[0-9]*(?:[eE][-+]?[0-9]{1,2})?|[eE][-+][0-9]{1,2})"
)
# Text pasted from a web page has non-breaking spaces, which YAML would make part of a key or value.
_YAML_LAYOUT = re.compile(r"^[ \xa0]*(?:-[ \xa0]+)*|:[ \xa0]+", re.MULTILINE)


class _YamlLoader(yaml.composer.Composer, yaml.CSafeLoader):
    """A loader with libyaml's parser and PyYAML's composer, since the C composer crashes on deep nesting.

    The pure Python parser would refuse JSON that is indented with tabs, and a `?` inside brackets.
    """

    def __init__(self, text: str) -> None:
        yaml.CSafeLoader.__init__(self, text)
        yaml.composer.Composer.__init__(self)


# Every unquoted scalar gets a tag other than `str`, so that `_yaml_scalar` decides what it is.
_YamlLoader.add_implicit_resolver(_YAML_TAG + "value", re.compile(""), None)


def read_json(
    path: Path, *, allow_nan: bool = False, private: bool = False, keep_halves: bool = False
) -> Any:
    """Return the value in a JSON file. Repeated keys are errors, and so by default are NaN and infinity.

    Errors quote nothing from a `private` file, which may identify a patient. `keep_halves` leaves lone
    surrogates in strings, for a caller that refuses them itself.
    """
    content = read_content(path)
    with suppress(ValueError, RecursionError):
        return _sound_json(content)  # Nearly every file is UTF-8, and needs no decoding.
    text = decode(content, source=str(path))
    return _parse_json(
        text, path, first_line=1, allow_nan=allow_nan, private=private, keep_halves=keep_halves
    )


def read_jsonl(path: Path, *, allow_nan: bool = False) -> Iterator[tuple[int, Any]]:
    """Yield the line number and value of each line of a JSON Lines file that is not blank.

    A JSON array of objects is read as its members.
    """
    if _ARRAY_OF_OBJECTS.match(text := read_text(path)):
        records = _parse_json(text, path, first_line=1, allow_nan=allow_nan)
        yield from zip(_member_lines(text), records, strict=False)
        return
    # Not `splitlines`, which also splits at characters that a JSON string may hold.
    for number, line in enumerate(text.split("\n"), start=1):
        # Files that were joined end to end keep their byte-order marks.
        if (record := line.lstrip("\ufeff")).strip():
            yield number, _parse_json(record, path, first_line=number, allow_nan=allow_nan)


def _member_lines(array: str) -> Iterator[int]:
    """Yield the line on which each member of a valid JSON array starts."""
    line, counted_to, end = 1, 0, array.index("[") + 1
    while (member := _MEMBER_START.search(array, end)) and member[0] != "]":
        line += array.count("\n", counted_to, member.start())
        counted_to, end = member.start(), _NAN_DECODER.raw_decode(array, member.start())[1]
        yield line


def read_yaml(path: Path) -> Any:
    """Return the value in a YAML file; see `parse_yaml`."""
    return parse_yaml(read_text(path), source=str(path))


def parse_yaml(text: str, *, source: str) -> Any:
    """Return the value of one YAML document, or None if it is empty.

    Repeated keys are errors. `007`, `1_000`, `0x1F`, `1e3` and `2024-01-01` stay strings, since they may be
    case ids. Ordinary decimals, such as `0.10` and `1e-3`, are floats.
    """
    if "\xa0" in text:
        text = _YAML_LAYOUT.sub(lambda layout: layout[0].replace("\xa0", " "), text)
    try:
        root = _compose(text, source)
        return None if root is None else _construct(root)
    except MarkedYAMLError as error:
        mark: Any = error.problem_mark
        where = f"{source}, line {mark.line + 1}, column {mark.column + 1}"
        problem = ", ".join(filter(None, [error.context, error.problem]))
        if text[mark.index : mark.index + 1] == "\t":
            problem = "found a tab where YAML needs spaces"
    except (yaml.YAMLError, UnicodeError) as error:
        where, problem = source, str(error).partition("\n")[0]
    raise InputError(f"{where}: not valid YAML: {problem}.")


def check_yaml_limits(path: Path) -> None:
    """Refuse YAML past the limits on nesting and aliases, before another library reads it."""
    if path.is_file():
        with suppress(yaml.YAMLError):
            _compose(read_bytes(path).decode(errors="replace"), str(path))


def _too_deep(where: object) -> InputError:
    return NESTING.refusal(f"{where}: it is nested too deeply")


def _parse_json(
    text: str,
    path: Path,
    *,
    first_line: int,
    allow_nan: bool = False,
    private: bool = False,
    keep_halves: bool = False,
) -> Any:
    content = text.encode()
    with suppress(ValueError, RecursionError):
        return _sound_json(content)
    decoder = _NAN_DECODER if allow_nan else _JSON_DECODER
    try:
        value = decoder.decode(text)
    except RecursionError:
        raise _too_deep(f"{path}, line {first_line}") from None
    except ValueError as error:
        fault = error if isinstance(error, json.JSONDecodeError) else _locate(error, decoder, text, private)
        where = f"{path}, line {first_line + fault.lineno - 1}, column {fault.colno}"
        raise InputError(f"{where}: not valid JSON: {_explain(fault)}.") from None
    if _is_too_deep(_outline(content)):
        raise _too_deep(f"{path}, line {first_line}")
    return value if keep_halves or not _SURROGATE.search(text) else _escape_surrogates(value)


def _sound_json(content: bytes) -> Any:
    """Return the value of standard JSON in UTF-8 that repeats no key and is within the limit on nesting."""
    value, outline = msgspec.json.decode(content), _outline(content)
    # Each colon follows a key, and a key that is repeated makes only one member of a dict.
    if _is_too_deep(outline) or not _has_keys(value, outline.count(b":")):
        raise ValueError("nested too deeply, or a key is repeated")
    return value


def _outline(content: bytes) -> bytes:
    """Return the colons and brackets that lie outside the strings of valid JSON. Every bracket is square."""
    if b"\\" in content:
        content = content.replace(b"\\\\", b"").replace(b'\\"', b"")
    # Dropping two adjacent quotes moves nothing into or out of a string, and leaves few strings to find.
    return _STRING.sub(b"", content.translate(_SQUARE_BRACKETS, _NOT_IN_OUTLINE).replace(b'""', b""))


def _is_too_deep(outline: bytes) -> bool:
    brackets = outline.translate(None, b":")
    for _ in range(NESTING.most):
        if not (brackets := brackets.replace(b"[]", b"")):
            break
    return bool(brackets)


def _has_keys(value: Any, count: int) -> bool:
    """Return whether the dicts of a value have this many keys between them."""
    level = [value]
    while level and (count := count - sum(len(member) for member in level if type(member) is dict)):
        level = gc.get_referents(*level)  # The members of the lists and dicts, found without a Python loop.
    return count == 0


def _escape_surrogates(value: Any) -> Any:
    """Replace each lone surrogate in a JSON value by the text of its escape, since UTF-8 cannot hold one."""
    if isinstance(value, dict):
        return {_escape_surrogates(key): _escape_surrogates(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(_escape_surrogates, value))
    if not isinstance(value, str) or value.isascii():
        return value
    paired = value.encode("utf-16", "surrogatepass").decode("utf-16", "surrogatepass")
    return paired.encode(errors="backslashreplace").decode()


class _RepeatedKeyError(ValueError):
    """An object has a key twice. The argument is the key."""


def _unique_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    mapping = dict(pairs)
    if len(mapping) < len(pairs):
        raise _RepeatedKeyError(Counter(key for key, _ in pairs).most_common(1)[0][0])
    return mapping


def _finite(text: str) -> float:
    if not math.isfinite(number := float(text)):
        raise ValueError("not finite")
    return number


_JSON_DECODER = json.JSONDecoder(object_pairs_hook=_unique_keys, parse_float=_finite, parse_constant=_finite)
_NAN_DECODER = json.JSONDecoder(object_pairs_hook=_unique_keys)


def _locate(error: ValueError, decoder: json.JSONDecoder, text: str, private: bool) -> json.JSONDecodeError:
    """Place a hook's error, which has no position, at the end of the shortest prefix that raises it too."""

    def raises(length: int) -> bool:
        try:
            decoder.decode(text[:length])
        except ValueError as other:
            return not isinstance(other, json.JSONDecodeError)
        return False

    end = bisect_left(range(len(text)), True, key=raises)
    if isinstance(error, _RepeatedKeyError):
        key = "a key" if private else f"the key {error.args[0]!r}"
        problem = f"{key} appears twice in the object that ends here. Keep one"
        return json.JSONDecodeError(problem, text, end - 1)
    start = len(text[:end].rstrip("+-.0123456789EINaefinty"))
    number = "this" if private else text[start:end][:20]
    return json.JSONDecodeError(f"{number} is not a finite number. Write a number or null", text, start)


def _explain(fault: json.JSONDecodeError) -> str:
    before, after = fault.doc[: fault.pos].rstrip(), fault.doc[fault.pos :].strip()
    if not before and not after:
        return "the file is empty"
    if before.endswith(",") and after.startswith(("]", "}")):
        return "a comma before the closing bracket. Remove it"
    if after.startswith(("//", "/*", "#", "```")):
        return "JSON has no comments or code fences. Remove this one"
    if not after:
        return "the value is cut short. Check that it is complete; in JSON Lines each must fit on one line"
    if fault.msg == "Extra data":
        return "more follows the first value. Keep one value in a JSON file, or one a line in JSON Lines"
    return fault.msg.removesuffix(" at").removesuffix(" starting")


def _compose(text: str, source: str) -> Node | None:
    """Return the document's nodes, checked against the limits before any alias is expanded."""
    try:
        root: Node | None = yaml.compose(text, _YamlLoader)
        characters, levels = (0, 0) if root is None else _expanded_size(root, {})
    except (RecursionError, yaml.scanner.ScannerError) as error:
        if isinstance(error, RecursionError) or "nesting depth" in str(error):  # libyaml has its own limit.
            raise _too_deep(source) from None
        raise
    if levels > NESTING.most:
        raise _too_deep(source)
    # A character can stand for two values, as `?` does for an empty key and its empty value.
    if characters > 2 * len(text) + ALIASED.most:
        raise ALIASED.refusal(f"{source}: its aliases expand to too many values")
    return root


def _expanded_size(node: Node, known: dict[int, tuple[int, int]]) -> tuple[int, int]:
    """Return how many characters and levels a node has with its aliases written out."""
    if isinstance(node, ScalarNode):
        return len(node.value) or 1, 0
    if id(node) not in known:
        members = chain.from_iterable(node.value) if isinstance(node, MappingNode) else node.value
        sizes, depths = zip((1, 0), *(_expanded_size(member, known) for member in members), strict=True)
        known[id(node)] = sum(sizes), max(depths) + 1
    return known[id(node)]


def _construct(node: Node) -> Any:
    kind = str(node.tag).removeprefix(_YAML_TAG)
    if isinstance(node, MappingNode) and kind == "map":
        return _construct_mapping(node)
    if isinstance(node, SequenceNode) and kind == "seq":
        return [_construct(item) for item in node.value]
    if isinstance(node, ScalarNode) and kind == "null":
        return None
    if isinstance(node, ScalarNode) and kind in _YAML_TEXT_TAGS:
        return node.value if kind == "str" else _yaml_scalar(node.value)
    raise _yaml_fault(node, f"the tag {kind!r} is not supported. Remove it, or quote the value")


def _construct_mapping(node: MappingNode) -> dict[Any, Any]:
    mapping: dict[Any, Any] = {}
    seen = set()
    for key_node, value_node in node.value:
        if not isinstance(key_node, ScalarNode):
            raise _yaml_fault(key_node, "a list or mapping is used as a key. Quote it if it is text")
        key, value = _construct(key_node), _construct(value_node)
        if key in seen:
            raise _yaml_fault(key_node, f"the key {key!r} appears twice. Keep one")
        seen.add(key)
        if key_node.tag != _YAML_TAG + "merge":
            mapping[key] = value
            continue
        for inherited in value if isinstance(value, list) else [value]:
            if not isinstance(inherited, dict):
                raise _yaml_fault(value_node, "<< takes a mapping or a list of mappings")
            mapping |= {name: item for name, item in inherited.items() if name not in mapping}
    return mapping


def _yaml_scalar(text: str) -> bool | int | float | str:
    if text.lower() in ("true", "false"):
        return text.lower() == "true"
    if _YAML_INTEGER.fullmatch(text):
        return int(text)
    return float(text) if _YAML_FLOAT.fullmatch(text) else text


def _yaml_fault(node: Node, problem: str) -> MarkedYAMLError:
    return MarkedYAMLError(problem=problem, problem_mark=node.start_mark)
