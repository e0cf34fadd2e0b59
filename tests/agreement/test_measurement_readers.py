import json

import numpy as np
import pandas as pd
import pingouin
import pytest

from cohortgate import InputError, compare_readers
from tests.tasks.measurement.scenes import figures, table

RANDOM = np.random.default_rng(0)
TRUTH = RANDOM.uniform(5, 30, 40)
READ = {name: TRUTH + RANDOM.normal(offset, 1.5, 40) for name, offset in {"a": 0, "b": 1, "c": -0.5}.items()}
FILES = {name: table(size=own) for name, own in READ.items()}


def test_columns_and_files_give_pingouins_six_forms(monkeypatch):
    monkeypatch.setitem(pingouin.options, "round.column.CI95", None)
    oracle = pingouin.intraclass_corr(table(**READ).melt("case"), "case", "variable", "value")
    for readers, quantity in ((FILES, "size"), (table(**READ), "value")):
        found = compare_readers("measurement", readers).summary.icc[quantity]
        for own, (_, row) in zip(found.values(), oracle.iterrows(), strict=True):
            assert figures(own) == pytest.approx((row["ICC"], *row["CI95"]))


def test_pooled_limits_are_of_single_readings_and_not_of_their_mean():
    errors = np.array([own - (sum(READ.values()) - own) / 2 for own in READ.values()])
    pooled = compare_readers("measurement", FILES).summary.pooled.reader
    assert pooled["mae/size"].value == pytest.approx(np.abs(errors).mean())
    assert pooled["loa_high/size"].value == pytest.approx(1.96 * errors.std(), rel=0.01)
    assert pooled["loa_high/size"].patients == 40


@pytest.mark.parametrize(("noise", "code"), [(0.5, 0), (6, 1)])
def test_a_model_in_the_readers_file_is_judged(cli, tmp_path, noise, code):
    model = TRUTH + np.random.default_rng(1).normal(0, noise, 40)
    table(**READ, net=model).to_csv(path := tmp_path / "all.csv", index=False)
    (rules := tmp_path / "rules.yaml").write_text("require: [{metric: mae/value, margin: 0.2}]")
    words = "agreement", "measurement", path, "--model", path, "--rules", rules, "--out", tmp_path / "out"
    assert cli(*words).code == 2
    assert cli(*words, "prediction_column=net", "--majority", tmp_path / "mean.csv").code == code
    assert list(json.loads((tmp_path / "out/agreement.json").read_text())["read"]) == ["a", "b", "c"]
    assert pd.read_csv(tmp_path / "mean.csv")["value"].tolist() == pytest.approx(sum(READ.values()) / 3)


def test_a_model_that_is_less_biased_than_every_reader_passes():
    readers = {name: table(size=READ["a"] + offset) for name, offset in {"a": -2, "b": 2}.items()}
    found = compare_readers("measurement", readers, table(size=READ["a"] + 0.5)).summary
    assert found.verdict == "pass"
    assert found.declarations["bias/size"].headline


def test_a_gap_leaves_the_iccs_and_the_model_alike():
    found = compare_readers("measurement", FILES | {"c": FILES["c"][2:]}, table(size=TRUTH)).summary
    assert found.icc["size"]["ICC(A,1)"].denominator == 38
    assert "The ICCs of size leave out 2 cases that not every reader measured." in found.notes
    assert found.pooled.model["mae/size"].denominator == found.pooled.reader["mae/size"].denominator == 118


def test_a_readers_other_unit_is_named():
    notes = compare_readers("measurement", FILES | {"c": table(size=READ["c"] / 10)}).summary.notes
    assert [note for note in notes if note.startswith("Reader c") and "multiplied by 10" in note]


def test_refusals():
    with pytest.raises(InputError, match="no prediction for 1 case"):
        compare_readers("measurement", FILES, table(size=TRUTH)[1:])
    with pytest.raises(InputError, match="each of two readers or more"):
        compare_readers("measurement", FILES["a"])
    with pytest.raises(InputError, match="cannot name a folder"):
        compare_readers("measurement", table(**{"../a": READ["a"], "b": READ["b"]}))


@pytest.mark.realdata
def test_shrout_and_fleiss(real_data):
    found = compare_readers("measurement", real_data / "measurements/shrout_fleiss_1979.csv").summary.icc[
        "value"
    ]
    printed = [np.round(figures(own), 3).tolist() for own in found.values()]
    assert printed[:3] == [[0.166, -0.133, 0.723], [0.290, 0.019, 0.761], [0.715, 0.342, 0.946]]
    assert [own[0] for own in printed[3:]] == [0.443, 0.620, 0.909]
