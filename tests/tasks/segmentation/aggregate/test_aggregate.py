import json
import shutil

import numpy as np
import pandas as pd
import pytest

from cohortgate import InputError
from cohortgate.tasks.segmentation.aggregate import aggregate
from tests.tasks.segmentation.aggregate.runs import METRICS, bundle, course_run, tables


@pytest.fixture
def root(tmp_path):
    return tmp_path / "metrics"


def notes(root, wanted=""):
    made = aggregate(root, wanted)
    made.save()
    return "\n".join(made.notes)


def groups(root):
    notes(root)
    return [{name: row["seeds"] for name, row in table.items()} for table in tables(root / "comparison.md")]


@pytest.mark.realdata
def test_the_published_rows(real_data, tmp_path, root):
    source = real_data / "segmentation/segthor_runs"
    for path in (source / "metrics").glob("*/*/*"):
        copy = tmp_path / path.relative_to(source)
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(path, copy)
    notes(root)
    written = (root / "cv_summary.md").read_text()
    published = [
        line
        for line in (source / "expected_published_rows.md").read_text().splitlines()[1:]
        if "runs" in line or "std" in line
    ]
    assert len(published) == 11
    for line in published:
        assert (line[line.index("|") :] if "|" in line else line) in written.splitlines()
    pooled = (root / "cv_pooled_full_cv4_enet_ce.csv").read_text().splitlines()
    assert set(next(source.glob("expected_cv_pooled*")).read_text().splitlines()) <= set(pooled)


def test_five_folds_of_four_seeds_agree_with_pandas(root):
    category = root / "augmentation_metrics/flips"
    rows = pd.concat(
        pd.read_csv(
            course_run(category, f"net_fold{fold}", seed, patients=[f"a{fold}", f"b{fold}"])
            / "metrics_3d.csv"
        ).assign(fold=fold, seed=seed)
        for fold in range(5)
        for seed in range(4)
    )
    assert notes(root) == "net: 20/20 runs found: complete."
    pooled = pd.read_csv(category / "cv_pooled_net.csv", index_col=["patient", "class_name"])
    pd.testing.assert_frame_equal(
        pooled[list(METRICS)], rows.groupby(["patient", "class_name"])[list(METRICS)].mean()
    )
    for metric, digits, table in zip(METRICS, (3, 1, 2), tables(root / "cv_summary.md"), strict=True):
        runs = rows.groupby(["fold", "seed"])[metric].mean()
        assert table["fold 3 (4 runs)"]["fg"] == f"{runs[3].mean():.{digits}f} ± {runs[3].std():.{digits}f}"
        assert table["all runs (20 runs)"]["fg"] == f"{runs.mean():.{digits}f}"
        assert table["std of fold means"]["fg"] == f"{runs.groupby('fold').mean().std():.{digits}f}"
        assert table["std between seeds"]["fg"] == f"{runs.groupby('fold').var().mean() ** 0.5:.{digits}f}"
    assert tables(root / "comparison.md")[0]["net_fold0"]["val Dice 2D"] == "0.650 ± 0.129"
    columns = list(pd.read_csv(root / "comparison_runs.csv"))
    assert columns[:7] == [
        "experiment",
        "loss",
        "model",
        "run",
        "seed",
        "best.val_dice_fg",
        "eval.val_assd_aorta",
    ]


def test_gaps_in_the_design_are_named(root):
    for fold, seed in [(0, 0), (0, 1), (2, 0)]:
        course_run(root, f"net_fold{fold}", seed)
    course_run(root, "short_fold0", 0)
    said = notes(root)
    assert "3/9 runs found: INCOMPLETE, missing fold0/seed2, fold1/seed0, fold1/seed1," in said
    assert "short: 1/6 runs found: INCOMPLETE" in said
    assert "short ends at fold 0 and others at fold 2" in said
    assert "net_fold0 (2), net_fold2 (1)" in said
    assert "The folds of net share 2 patients" in said
    assert "mean of fold means" in tables(root / "cv_summary.md")[0]


def test_a_null_class_is_counted(root):
    course_run(root, "net_fold0", 0, patients="A", miss=np.nan)
    course_run(root, "net_fold0", 1, patients="A")
    assert "net_fold0/seed0 (hd95 aorta, assd aorta)" in notes(root)
    row = tables(root / "cv_summary.md")[1]["fold 0 (2 runs)"]
    assert [cell.endswith(" (1 NaN)") for cell in row.values()] == [False, True, True]
    assert pd.read_csv(root / "cv_pooled_net.csv")["n_seeds"].tolist() == [2, 2]


def test_class_sets_get_tables_of_their_own(root):
    course_run(root, "a_fold0", 0)
    course_run(root, "b", 0, classes=("aorta", "heart"))
    course_run(root, "b", 1, eval=None)
    notes(root)
    course_run(root, "a_fold0", 1, classes=("heart",))
    assert groups(root) == [{"a_fold0": "1", "b": "2"}, {"a_fold0": "1"}]
    assert (root / "cv_pooled_a~definition2.csv").exists()
    assert "not renewed" in notes(root)
    assert pd.read_csv(root / "comparison_runs.csv")["definition"].tolist() == [1, 2, 1, 1]


def test_the_rules_for_a_miss_are_kept_apart(root):
    for name, miss in [("new", 700), ("old", np.nan)]:
        course_run(root, name, 0, miss=miss)
        course_run(root, name, 1)
    assert groups(root) == [{"new": "2"}, {"old": "2"}]
    assert "new: aorta missed in 1 of 4 volumes over all runs; a miss scores the diagonal" in notes(root)


def test_bundles_in_every_layout(root, tmp_path):
    bundle(root / "lone", tmp_path, overlap=1)
    bundle(root / "seeds/seed0", tmp_path, overlap=1)
    bundle(root / "seeds/seed1", tmp_path)
    bundle(root / "augmentation_metrics/flips/deep/seed0", tmp_path)
    trained = bundle(root / "renamed/copy", tmp_path) / "summary.json"
    trained.write_text(json.dumps({"experiment": "trained", "run": "seed0", "best": {"val_dice_fg": 0.25}}))
    course_run(root, "course", 0)
    assert groups(root) == [{"course": "1", "deep": "1", "lone": "1", "seeds": "2", "trained": "1"}]
    [table] = tables(root / "comparison.md")
    assert table["seeds"]["3D Dice heart"] == "0.700 ± 0.424"
    assert (table["lone"]["3D Dice fg"], table["trained"]["val Dice 2D"]) == ("0.700", "0.250")


@pytest.mark.parametrize("options", [{"hd95": "pooled"}, {"classes": [1]}, {"tolerance_mm": 1}])
def test_definition_fingerprints_are_kept_apart(root, tmp_path, options):
    bundle(root / "a", tmp_path)
    bundle(root / "b", tmp_path, **options)
    assert groups(root) == [{"a": "1"}, {"b": "1"}]


def test_course_runs_do_not_join_bundles_that_mean_something_else(root, tmp_path):
    course_run(root, "a", 0)
    bundle(root / "b", tmp_path, hd95="pooled")
    assert groups(root) == [{"a": "1"}, {"b": "1"}]


@pytest.mark.parametrize(
    ("change", "note"),
    [
        ({"patients": "ABC"}, "Different numbers of patients"),
        ({"patients": "AC"}, "Different patients: a/seed0 against a/seed1"),
        ({"settings": {"width": 4}, "epochs": 3}, "not seeds of one model: a"),
        ({"model": "unet"}, "differ in model or loss"),
        ({"eval": {"val_dice_heart": 0.01, "val_dice_aorta": 0.01}}, "stale or incomplete: a/seed1"),
    ],
)
def test_doubts_are_noted(root, change, note):
    course_run(root, "a", 0, epochs=25)
    course_run(root, "a", 1, **{"epochs": 25} | change)
    assert note in notes(root)


def test_a_filter_leaves_the_shared_tables(root, cli):
    course_run(root, "net_fold0", 0)
    course_run(root, "net_fold1", 0)
    notes(root)
    shared = {path: path.read_bytes() for path in root.glob("*.*")}
    assert cli("aggregate", "--metrics-dir", root, "--filter", "fold1").code == 0
    assert {path: path.read_bytes() for path in root.glob("*.*")} == shared
    assert list(tables(root / "filtered_fold1/comparison.md")[0]) == ["net_fold1"]
    assert cli("aggregate", "--metrics-dir", root, "--filter", "absent").code == 2


def test_other_folders_are_no_runs(root, cli, monkeypatch):
    (root / "nodules").mkdir(parents=True)
    (root / "nodules/scores.json").write_text("{}")
    monkeypatch.chdir(root.parent)
    assert "metrics has no runs" in cli("aggregate").err
    shutil.copytree(course_run(root, "a", 0), root / "a/.seed0.1a2b.tmp")
    assert cli("aggregate").out.startswith("Found 1 run of 1 experiment.")


def test_text_stays_text(root, tmp_path):
    course_run(root, "=a|../<b>_fold0", 0, classes=("=x", "y"))
    bundle(root / "ours", tmp_path, names=("=x", "y"))
    assert "stale" not in notes(root)
    assert r"=a\|../\<b\>\_fold0" in tables(root / "comparison.md")[0]
    assert pd.read_csv(root / "comparison_runs.csv")["experiment"][0] == "'=a|../<b>_fold0"
    assert pd.read_csv(root / "cv_pooled_=a%7C..%2F%3Cb%3E.csv")["class_name"][0] == "'=x"


def test_every_bad_file_is_in_one_error(root, tmp_path):
    broken = course_run(root, "a", 0)
    (broken / "summary.json").write_text("{")
    (broken / "metrics_3d.csv").write_text("patient\nA\n")
    course_run(root, "b", 0, eval={"val_dice_fg": 85})
    course_run(root, "c", 0, run=None)
    shutil.copytree(course_run(root, "d", 0), root / "d/copy")
    course_run(root, "e_fold0", 0)
    course_run(root / "augmentation_metrics/flips", "e_fold1", 0)
    (bundle(root / "f", tmp_path) / "metrics_3d.csv").unlink()
    rows = course_run(root, "g", 0) / "metrics_3d.csv"
    rows.write_text(rows.read_text() + rows.read_text().splitlines()[1])
    with pytest.raises(InputError, match="8 problems") as error:
        notes(root)
    for cause in [
        "not valid JSON",
        "no column",
        "is 85",
        "`run` is null",
        "copies",
        "spread",
        "no such",
        "second row",
    ]:
        assert cause in str(error.value)
    assert list(root.glob("*.*")) == []


def test_nothing_is_written_if_one_table_cannot_be(root):
    course_run(root, "a_fold0", 0)
    (root / "cv_summary.md").mkdir()
    with pytest.raises(InputError, match="it is a folder"):
        notes(root)
    assert not (root / "comparison.md").exists()


@pytest.mark.parametrize("name", ["comparison.md", "comparison_runs.csv", "cv_summary.md", "cv_pooled_*.csv"])
def test_earlier_tables_are_replaced_and_a_users_file_is_not(root, name):
    for fold in (0, 1):
        course_run(root, f"cv2_net_fold{fold}", 0)
    for _ in range(2):
        notes(root)
    (path,) = root.glob(name)
    path.write_text("## My own\n")
    with pytest.raises(InputError, match="did not write"):
        notes(root)
    assert path.read_text() == "## My own\n"
