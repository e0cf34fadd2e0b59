import json
import os
import subprocess
import sys
from contextlib import suppress
from unittest.mock import patch

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cohortgate.core.errors import InputError
from cohortgate.formats.documents import parse_yaml, read_json, read_jsonl, read_yaml
from cohortgate.formats.limits import NESTING

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=300)


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    path = tmp_path_factory.mktemp("documents") / "document"

    def save(text, encoding="utf-8"):
        path.write_bytes(text.encode(encoding))
        return path

    return save


def soup(*pieces):
    return st.lists(st.sampled_from(pieces), max_size=14).map("".join)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_documents_share_the_encodings_of_text(saved, encoding):
    path = saved('{"site": "Zürich"}\r\n', encoding)
    assert read_json(path) == read_yaml(path) == {"site": "Zürich"}
    assert list(read_jsonl(path)) == [(1, {"site": "Zürich"})]


@pytest.mark.parametrize(
    ("text", "place", "cause"),
    [
        ("", "line 1, column 1", "empty"),
        ('{"a": 1,\n}', "line [12], column", "comma"),
        ('{\n  // note\n  "a": 1}', "line 2, column 3", "comments"),
        ('{"a": [1', "line 1, column 9", "cut short"),
        ("{}\n{}", "line 2, column 1", "JSON Lines"),
        ("{'a': 1}", "line 1, column 2", "double quotes"),
        ('{"a": {"b": 1}, "b": "a",\n "\\u0061": 2}', "line 2, column 13", "'a' appears twice in the object"),
        ('["NaN", NaN]', "line 1, column 9", "NaN is not a finite"),
        ("[1e999]", "line 1, column 2", "not a finite"),
        pytest.param("9" * 5000, "line 1, column 1", "not a finite", id="long integer"),
    ],
)
def test_bad_json_is_placed_and_explained(saved, text, place, cause):
    with pytest.raises(InputError, match=f"{place}.*valid JSON.*{cause}"):
        read_json(saved(text))


def test_wide_json_is_not_mistaken_for_deep(saved):
    assert read_json(saved(json.dumps([[{}]] * 500))) == [[{}]] * 500


def test_json_lines_keep_their_numbers(saved):
    records = read_jsonl(saved('1\n\n  \n\ufeff"a\u2028b"\n{oops}\n'))
    assert [next(records), next(records)] == [(1, 1), (4, "a\u2028b")]
    with pytest.raises(InputError, match="line 5, column 2: not valid JSON"):
        next(records)


@pytest.mark.parametrize(
    "text", ["007", "1_000", "0x1F", "1e3", "+7", "01.5", "2024-01-01", "no", ".nan", "="]
)
def test_yaml_that_may_be_an_id_keeps_its_spelling(text):
    assert parse_yaml(f"{text}: [{text}]", source="rules") == {text: [text]}


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("7", 7),
        ("-7", -7),
        ("0.10", 0.1),
        (".5", 0.5),
        ("1e-3", 0.001),
        ("True", True),
        ("'7'", "7"),
        ("!!str 7", "7"),
        ("~", None),
        ('{\n\t"a": 1\n}', {"a": 1}),
        ("{url: https://example.org/a.png?raw=1}", {"url": "https://example.org/a.png?raw=1"}),
        ("# nothing", None),
        ("a:\n\xa0\xa0b:\xa01", {"a": {"b": 1}}),
        ("- &a {x: 1, y: 1}\n- {y: 2, <<: *a}", [{"x": 1, "y": 1}, {"x": 1, "y": 2}]),
    ],
)
def test_yaml_values(text, value):
    parsed = parse_yaml(text, source="rules")
    assert (parsed, type(parsed)) == (value, type(value))


ALIAS_BOMB = "- &a0 [0]\n" + "".join(f"- &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(9))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a: 1\na: 2", "line 2, column 1.*'a' appears twice"),
        ("<<: {b: 1}\na: 1\na: 2", "line 3.*appears twice"),
        ("a:\n\tb: 1", "line 2.*tab"),
        ("a: 1\n---\nb: 2", "single document"),
        ("a: !!python/name:os.system", "tag"),
        ("a: {{case}}", "used as a key"),
        (r'a: "\ud83d"', "line 1.*escape"),
        ("<<: 1", "takes a mapping"),
        ("&a [*a]", "nested"),
        pytest.param("[" * 600, "nested", id="deep"),
        pytest.param(ALIAS_BOMB, "aliases", id="alias bomb"),
    ],
)
def test_bad_yaml_is_explained(text, message):
    with pytest.raises(InputError, match=f"^rules.*{message}"):
        parse_yaml(text, source="rules")


def spelled(value):
    """A tuple of pairs is an object, which may repeat a key."""
    if isinstance(value, tuple):
        return "{" + ",".join(f"{json.dumps(key)}:{spelled(own)}" for key, own in value) + "}"
    return "[" + ",".join(map(spelled, value)) + "]" if isinstance(value, list) else json.dumps(value)


def members(value):
    return [own for _, own in value] if isinstance(value, tuple) else value


def repeats(value):
    if not isinstance(value, tuple | list):
        return False
    return (isinstance(value, tuple) and len(dict(value)) < len(value)) or any(map(repeats, members(value)))


def depth(value):
    return 1 + max(map(depth, members(value)), default=0) if isinstance(value, tuple | list) else 0


WORDS = st.text('"\\:[]{}é', max_size=3)
SCALARS = WORDS | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | st.none()
KEYS = WORDS | st.just("a")


@seeded
@given(st.recursive(SCALARS, lambda own: st.lists(own) | st.lists(st.tuples(KEYS, own)).map(tuple)))
def test_strings_hide_no_repeated_key_or_depth_and_feign_none(saved, value):
    path = saved(text := spelled(value))
    with patch.dict(os.environ, {NESTING.variable: "2"}):
        if repeats(value) or depth(value) > 2:
            with pytest.raises(InputError, match="appears twice" if repeats(value) else "nested too deeply"):
                read_json(path)
        else:
            with patch("json.JSONDecoder.decode", side_effect=AssertionError("the slow parser was used")):
                found = read_json(path)
            assert repr(found) == repr(json.loads(text))


@seeded
@given(soup(*'[]{},:" \n\\-', '"a"', '"a":', "1", "1e999", "NaN", "null", '{"a":1,"a":2}'))
def test_json_is_read_as_the_standard_library_does_or_refused(saved, text):
    with suppress(InputError):
        assert read_json(saved(text)) == json.loads(text)


@seeded
@given(
    soup(*"[]{},\"' \n\t|>?#!%\0é", ": ", "- ", "a", "1", "&a ", "*a", "<<", "!!int ", "\\UFFFFFFFF", "---")
)
def test_yaml_gives_plain_values_or_is_refused(text):
    with suppress(InputError):
        assert json.dumps(parse_yaml(text, source="rules"))


def test_reading_documents_does_not_load_pandas():
    code = "import sys, cohortgate.formats.documents; print('pandas' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"
