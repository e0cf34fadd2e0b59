"""JSON, JSON Lines and YAML, read into plain dicts, lists and scalars."""

import gc
import json
import math
import re
import warnings
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.error import MarkedYAMLError, YAMLError
from ruamel.yaml.nodes import MappingNode, Node, ScalarNode, SequenceNode

from cohortgate.core.errors import InputError
from cohortgate.formats.limits import ALIASED, NESTING
from cohortgate.formats.text import read_bytes, read_text

_JSON_TOKEN = re.compile(
    r'(?P<string>"[^"\\]*(?:\\.[^"\\]*)*")(?P<colon>\s*:)?'
    r"|(?P<open>[\[{])|(?P<close>[\]}])"
    r"|(?P<number>NaN|-?Infinity|-?[0-9]+(?:\.[0-9]+)?(?:[eE][-+]?[0-9]+)?)"
)
_SURROGATE = re.compile(r"\\u[dD][89a-fA-F]")

_YAML_TAG = "tag:yaml.org,2002:"
_YAML_TEXT_TAGS = {"str", "int", "float", "bool", "timestamp", "value", "merge"}
_YAML_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,99}")
# An exponent needs a sign or a point beside it: 1e-3 is a number, but 1e3 may be an id.
_YAML_FLOAT = re.compile(
    r"[-+]?(?:0|[1-9][0-9]*|(?=\.[0-9]))(?:\.[0-9]*(?:[eE][-+]?[0-9]{1,2})?|[eE][-+][0-9]{1,2})"
)
# Text pasted from a web page has non-breaking spaces, which YAML would make part of a key or value.
_YAML_LAYOUT = re.compile(r"^[ \xa0]*(?:-[ \xa0]+)*|:[ \xa0]+", re.MULTILINE)
_YAML_OPENINGS = re.compile(r"[\[{][^\]}\n]*")
# ruamel.yaml lets the last three out for impossible escapes and version directives.
_YAML_FAULTS = (YAMLError, ValueError, OverflowError, AssertionError)
_TOO_DEEP = "nested too deeply"


def read_json(
    path: Path, *, allow_nan: bool = False, private: bool = False, keep_halves: bool = False
) -> Any:
    """The value in a JSON file. Repeated keys are errors, and so by default are NaN and infinity.

    Errors quote nothing from a `private` file, which may identify a patient. `keep_halves` leaves lone
    surrogates in strings, for a caller that refuses them itself.
    """
    return _parse_json(
        read_text(path), path, first_line=1, allow_nan=allow_nan, private=private, keep_halves=keep_halves
    )


def read_jsonl(path: Path, *, allow_nan: bool = False) -> Iterator[tuple[int, Any]]:
    """The line number and value of each line of a JSON Lines file that is not blank."""
    # Not `splitlines`, which also splits at characters that a JSON string may hold.
    for number, line in enumerate(read_text(path).split("\n"), start=1):
        # Files that were joined end to end keep their byte-order marks.
        if (record := line.lstrip("\ufeff")).strip():
            yield number, _parse_json(record, path, first_line=number, allow_nan=allow_nan)


def read_yaml(path: Path) -> Any:
    """The value in a YAML file; see `parse_yaml`."""
    return parse_yaml(read_text(path), source=str(path))


def parse_yaml(text: str, *, source: str) -> Any:
    """The value of one YAML 1.2 document, or None if it is empty.

    Repeated keys are errors. `007`, `1_000`, `0x1F`, `1e3` and `2024-01-01` stay strings, since they may be
    case ids. Ordinary decimals, such as `0.10` and `1e-3`, are floats.
    """
    text = _YAML_LAYOUT.sub(lambda layout: layout[0].replace("\xa0", " "), text)
    try:
        root = _composed(text, source)
        return None if root is None else _built(root)
    except MarkedYAMLError as error:
        mark = error.problem_mark or error.context_mark
        where = f"{source}, line {mark.line + 1}, column {mark.column + 1}"
        problem = ", ".join(filter(None, [error.context, error.problem]))
        if text[mark.index : mark.index + 1] == "\t":
            problem = "found a tab where YAML needs spaces"
    except RecursionError:
        raise _too_deep(source) from None
    except InputError:
        raise
    except _YAML_FAULTS as error:
        where, problem = source, str(error).partition("\n")[0]
    raise InputError(f"{where}: not valid YAML: {problem}.")


def check_yaml_limits(path: Path) -> None:
    """For a file that another library will read. Its other faults are left for that library to report."""
    if not path.is_file():
        return
    text = read_bytes(path).decode(errors="replace")
    if "*" in text or sum(map(text.count, "[{:?-")) > NESTING.most:
        try:
            _composed(text, str(path))
        except RecursionError:
            raise _too_deep(path) from None
        except InputError:
            raise
        except _YAML_FAULTS:
            return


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
    deepest = NESTING.most
    try:
        value = (_NAN_DECODER if allow_nan else _JSON_DECODER).decode(text)
        if text.count("[") + text.count("{") <= deepest or not _is_deeper(value, deepest):
            return value if keep_halves or not _SURROGATE.search(text) else _encodable(value)
        fault = _locate_fault(text, allow_nan=allow_nan, private=private)
    except json.JSONDecodeError as error:
        fault = error
    except (ValueError, RecursionError):
        fault = _locate_fault(text, allow_nan=allow_nan, private=private)
    where = f"{path}, line {first_line + fault.lineno - 1}, column {fault.colno}"
    if fault.msg == _TOO_DEEP:
        raise _too_deep(where)
    raise InputError(f"{where}: not valid JSON: {_explain(fault)}.")


def _encodable(value: Any) -> Any:
    """An escape can spell half of a character, which UTF-8 cannot hold. It is kept as the escape's text."""
    if isinstance(value, dict):
        return {_encodable(key): _encodable(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(_encodable, value))
    if not isinstance(value, str) or value.isascii():
        return value
    paired = value.encode("utf-16", "surrogatepass").decode("utf-16", "surrogatepass")
    return paired.encode(errors="backslashreplace").decode()


def _unique_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    mapping = dict(pairs)
    if len(mapping) < len(pairs):
        raise ValueError("repeated key")
    return mapping


def _finite(text: str) -> float:
    if not math.isfinite(number := float(text)):
        raise ValueError("not finite")
    return number


_JSON_DECODER = json.JSONDecoder(object_pairs_hook=_unique_keys, parse_float=_finite, parse_constant=_finite)
_NAN_DECODER = json.JSONDecoder(object_pairs_hook=_unique_keys)


def _is_deeper(value: Any, levels: int) -> bool:
    level = [value]
    for _ in range(levels):
        if not level:
            break
        level = gc.get_referents(*level)  # The members of the lists and dicts, found without a Python loop.
    return any(isinstance(member, dict | list) for member in level)


def _locate_fault(text: str, *, allow_nan: bool, private: bool) -> json.JSONDecodeError:
    """Find what was refused in well-formed JSON, since the decoder gives its hooks no position."""
    open_keys: list[set[str]] = []
    for token in _JSON_TOKEN.finditer(text):
        problem = None
        if token["open"]:
            open_keys.append(set())
            if len(open_keys) > NESTING.most:
                problem = _TOO_DEEP
        elif token["close"]:
            open_keys.pop()
        elif token["colon"]:
            key = json.loads(token["string"])
            if key in open_keys[-1]:
                problem = f"{'this key' if private else f'the key {key!r}'} appears twice. Keep one"
            open_keys[-1].add(key)
        elif token["number"] and not allow_nan and not math.isfinite(float(token[0])):
            problem = f"{'this' if private else token[0][:20]} is not a finite number. Write a number or null"
        if problem:
            return json.JSONDecodeError(problem, text, token.start())
    return json.JSONDecodeError(_TOO_DEEP, text, 0)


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


def _composed(text: str, source: str) -> Node | None:
    """The document's nodes. An alias is one more reference to its node, so nothing has multiplied yet."""
    # The scanner takes seconds over a long run of opening brackets, since each may begin a key.
    if any(run.count("[") + run.count("{") > NESTING.most for run in _YAML_OPENINGS.findall(text)):
        raise _too_deep(source)
    with warnings.catch_warnings(action="ignore"):
        root: Node | None = YAML(typ="safe", pure=True).compose(text)
    if root is not None:
        characters, levels = _extent(root, {})
        if levels > NESTING.most:
            raise _too_deep(source)
        # A character can stand for two values, as `?` does for an empty key and its empty value.
        if characters > 2 * len(text) + ALIASED.most:
            raise ALIASED.refusal(f"{source}: its aliases expand to too many values")
    return root


def _extent(node: Node, known: dict[int, tuple[int, int]]) -> tuple[int, int]:
    """How many characters and levels a node has with its aliases written out. Each is visited once."""
    if isinstance(node, ScalarNode):
        return len(node.value) or 1, 0
    if id(node) not in known:
        members = chain.from_iterable(node.value) if isinstance(node, MappingNode) else node.value
        sizes, depths = zip((1, 0), *(_extent(member, known) for member in members), strict=True)
        known[id(node)] = sum(sizes), max(depths) + 1
    return known[id(node)]


def _built(node: Node) -> Any:
    kind = str(node.tag).removeprefix(_YAML_TAG)
    if isinstance(node, MappingNode) and kind == "map":
        return _built_mapping(node)
    if isinstance(node, SequenceNode) and kind == "seq":
        return [_built(item) for item in node.value]
    if isinstance(node, ScalarNode) and kind == "null":
        return None
    if isinstance(node, ScalarNode) and kind in _YAML_TEXT_TAGS:
        return _encodable(node.value) if kind == "str" else _yaml_scalar(node.value)
    raise _yaml_fault(node, f"the tag {kind!r} is not supported. Remove it, or quote the value")


def _built_mapping(node: MappingNode) -> dict[Any, Any]:
    mapping: dict[Any, Any] = {}
    seen = set()
    for key_node, value_node in node.value:
        if not isinstance(key_node, ScalarNode):
            raise _yaml_fault(key_node, "a list or mapping is used as a key. Quote it if it is text")
        key, value = _built(key_node), _built(value_node)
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
