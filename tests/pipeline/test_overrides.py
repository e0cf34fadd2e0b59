import pytest

from cohortgate import InputError
from cohortgate.pipeline.runs.overrides import parse_assignments


@pytest.mark.parametrize(
    ("words", "options"),
    [
        (["pad=0", "split=007", "classes=null"], {"pad": 0, "split": "007", "classes": None}),
        (
            ["labels=Sätze (2)/a.json", "images=in/{case}/ct"],
            {"labels": "Sätze (2)/a.json", "images": "in/{case}/ct"},
        ),
        (["+classes=[1,1,heart]"], {"classes": [1, 1, "heart"]}),
        (["labels={1:'a,1:b',2:\"{2:œ,2:}\"}"], {"labels": {1: "a,1:b", 2: "{2:œ,2:}"}}),
        (["bins.age=[40,60]", "bins.site=each"], {"bins": {"age": [40, 60], "site": "each"}}),
        (["x={a:{k:[1,1]},b:{k:[1,1]},c:{}}"], {"x": {"a": {"k": [1, 1]}, "b": {"k": [1, 1]}, "c": {}}}),
    ],
)
def test_values_read_as_in_hydra(words, options):
    assert parse_assignments(words) == options


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["labels=1:a", "labels=2:b"], "given twice.*shell"),
        (["bins=3", "bins.age=[1]"], "given twice"),
        (["bins=age:[40", "bins=60]"], "cannot be read.*shell"),
        (["classes=1,2"], "several values"),
        (["classes@x=1"], "has an @"),
        (["labels={1:a, 2:b, 2:c}"], "key 2 twice"),
        (["bins={age:[1,2],age:[3]}"], "key age twice"),
    ],
)
def test_doubtful_words_are_refused(words, message):
    with pytest.raises(InputError, match=message):
        parse_assignments(words)
