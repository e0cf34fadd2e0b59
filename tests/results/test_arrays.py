import tempfile

import nibabel as nib
import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from cohortgate import InputError, score

RANDOM = np.random.default_rng(0)
Y = RANDOM.integers(0, 2, 40)
P = (0.3 * Y + 0.7 * RANDOM.random(40)).round(4)
SITE = np.array(["a", "b"])[RANDOM.integers(0, 2, 40)]
ORDER = RANDOM.permutation(40)
IDS = [f"c{case}" for case in range(40)]
AUROC = pytest.approx(roc_auc_score(Y, P))


def classify(*sides, **options):
    return score("classification", *sides, **options)


def value(result, metric="auroc/macro"):
    return result.metrics[metric].value


def test_arrays_give_the_result_of_files(tmp_path):
    cohort = {"patient": np.arange(40) // 2, "site": SITE}
    for name, columns in {"y": {"label": Y}, "p": {"label": P}, "cohort": cohort}.items():
        pd.DataFrame(columns).to_csv(tmp_path / f"{name}.csv", index_label="case")
    files = classify(*(tmp_path / f"{name}.csv" for name in ("y", "p", "cohort")))
    assert classify(Y, P, cohort).digest == files.digest
    assert classify(Y.tolist(), np.c_[1 - P, P], pd.DataFrame(cohort)).digest == files.digest
    assert files.summary.patients == 20


@pytest.mark.parametrize(
    "sides",
    [
        (Y.astype(bool), P[:, None]),
        (pd.Series(Y, IDS), pd.Series(P, IDS).iloc[ORDER]),
        (pd.Series(Y), pd.Series(P).iloc[ORDER]),
        (pd.Series(Y, name="cancer").iloc[ORDER], P[ORDER]),
        (pd.Series(Y, name="patient"), pd.DataFrame(np.c_[1 - P, P])),
        (dict(zip(IDS, Y, strict=True)), pd.Series(P, IDS).iloc[ORDER].to_dict()),
        (pd.DataFrame({"case": IDS, "label": Y}), pd.Series(P, IDS).iloc[ORDER]),
        (pd.DataFrame({"edema": Y}), pd.DataFrame({"edema": P})),
    ],
)
def test_each_label_meets_its_own_score(sides):
    assert value(classify(*sides)) == AUROC


@pytest.mark.parametrize(
    ("sides", "message"),
    [
        ((Y, P[1:]), "40 cases and the prediction 39"),
        ((Y, P, {"site": SITE[1:]}), "cannot be paired by position"),
        ((Y, P, SITE), "no names"),
        ((Y, P, {"site": SITE, "sex": SITE[1:]}), "shapes"),
        ((Y, P, {"site": pd.Series(SITE), "sex": pd.Series(SITE).iloc[ORDER]}), "differ in their index"),
        ((Y, P, pd.DataFrame({"case": ORDER, "site": SITE})), "cohort names its cases"),
        ((pd.DataFrame({"case": ORDER, "label": Y}), P), "reference names its cases"),
        ((pd.DataFrame({"case": ORDER, "label": Y}), pd.Series(P)), "reference names its cases"),
        ((pd.Series(Y, ORDER), pd.Series(P)), "different pairs"),
        ((pd.Series(Y, ORDER), pd.Series(P, ORDER), pd.DataFrame({"site": SITE})), "different pairs"),
        ((Y, pd.Series(P, ORDER)), "different pairs"),
        ((pd.Series(Y, IDS), P, pd.DataFrame({"site": SITE}, IDS[::-1])), "order is in doubt"),
        ((pd.Series(Y, IDS), pd.Series(P)), "no prediction for 40 cases"),
        ((pd.Series(Y, [0] * 40), P), "repeats"),
        ((Y, np.ones((40, 3)) / 3), "Name the columns in order"),
        ((np.c_[Y, Y], P), "has 1 column"),
        ((Y, np.ma.masked_less(P, 0.2)), "masked"),
        ((set(Y), P), "one value for each case"),
    ],
)
def test_doubtful_pairs_are_refused(sides, message):
    with pytest.raises(InputError, match=message):
        classify(*sides)


def test_a_cohort_of_the_whole_study_describes_its_test_set():
    test = ORDER[:30]
    result = classify(pd.Series(Y).iloc[test], P[test], pd.DataFrame({"site": SITE}))
    at_a = test[SITE[test] == "a"]
    assert result.subgroups["site"]["a"]["auroc/label"].value == pytest.approx(
        roc_auc_score(Y[at_a], P[at_a])
    )
    assert "by position" in " ".join(result.notes)


def test_columns_are_named_in_the_order_given():
    labels, scores = np.c_[Y, Y], np.c_[P, 1 - P]
    frame = pd.DataFrame(labels, columns=["z", "a"])
    assert value(classify(labels, scores, findings=["z", "a"]), "auroc/z") == AUROC
    assert value(classify(frame, scores), "auroc/z") == AUROC
    assert value(classify(frame, pd.DataFrame({"a": 1 - P, "z": P})), "auroc/z") == AUROC
    with pytest.raises(InputError, match="order is in doubt"):
        classify(frame, scores, findings=["a", "z"])


@pytest.mark.parametrize("classes", [[0, 1, 2], [2.0, 9.0, 10.0], ["Mass", "benign", "cyst"], ["no", "yes"]])
def test_a_matrix_of_probabilities_is_read_as_scikit_learn_means_it(classes):
    classes, random = np.array(classes), np.random.default_rng(1)
    codes = np.arange(40) % len(classes)
    scores = np.array([random.dirichlet(1 + np.eye(len(classes))[code]) for code in codes])
    expected = np.mean([roc_auc_score(codes == code, scores[:, code]) for code in range(len(classes))])
    assert value(classify(classes[codes], scores)) == pytest.approx(expected)
    assert value(classify(classes[codes], scores[:, ::-1], classes=classes[::-1])) == pytest.approx(expected)


def test_tensors():
    torch = pytest.importorskip("torch")
    assert value(classify(torch.tensor(Y), torch.tensor(P))) == AUROC
    with pytest.raises(InputError, match="detach"):
        classify(Y, torch.tensor(P, requires_grad=True))


def test_measurements():
    ages = pd.Series(50 + 30 * P, IDS, name="age")
    assert value(score("measurement", ages, (ages + Y).iloc[ORDER]), "bias/age") == pytest.approx(Y.mean())
    assert value(score("measurement", list(ages), list(ages - Y)), "mae/value") == pytest.approx(Y.mean())


def box(shift=0):
    labels = np.zeros((12, 14, 16), int)
    labels[2 + shift : 6 + shift, 3:9, 4:12] = 1
    return labels


def test_label_maps_give_the_result_of_files(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    spacing = {"a": (3, 0.7, 0.7), "b_0000": (1, 2, 0.5)}
    sides = {"truth": {"a": box(), "b_0000": box(1)}, "model": {"b_0000": box(4), "a": box(1) > 0}}
    arrays = score("segmentation", *sides.values(), spacing=spacing)
    assert not list(tmp_path.iterdir())
    for side, maps in sides.items():
        (tmp_path / side).mkdir()
        for case, labels in maps.items():
            image = nib.Nifti1Image(labels.astype(np.uint8), np.diag([*spacing[case], 1]))
            image.to_filename(tmp_path / side / f"{case}.nii.gz")
    assert (
        arrays.digest
        == score("segmentation", *(f"{tmp_path}/{side}/{{case}}.nii.gz" for side in sides)).digest
    )


def test_spacing_follows_the_axes_of_the_array():
    assert value(score("segmentation", box(), box(2), spacing=(3, 1, 1)), "hd95/fg") == 6
    assert value(score("segmentation", box().T, box(2).T, spacing=(1, 1, 3)), "hd95/fg") == 6
    flat = score(
        "segmentation",
        [box()[..., 5]] * 2,
        [box(2)[..., 5]] * 2,
        {"site": ["a", "b"]},
        spacing=[(3, 1), (1, 1)],
    )
    assert [own["hd95/fg"].value for own in flat.subgroups["site"].values()] == [6, 2]


@pytest.mark.parametrize(
    ("reference", "prediction", "spacing", "message"),
    [
        (box(), box(), None, "no spacing"),
        (box(), box(), (1, 0, 1), "spacing is"),
        (box(), box(), (1, 1), "spacing has 2 axes"),
        (box(), "folder", (1, 1, 1), "both as arrays"),
        ([box()] * 2, [box()], (1, 1, 1), "by position"),
        ({"a": box()}, {"a": box()}, {"b": (1, 1, 1)}, "lacks the cases a"),
        ({"a": box()}, {"a": box()}, [(1, 1, 1)], "a dict for a dict"),
        ({"a/b": box()}, {"a/b": box()}, (1, 1, 1), "cannot name"),
        ({"a": box()}, {"a": box().T}, (1, 1, 1), r"prediction\[a\]"),
        ({"a": box()}, {"b": box()}, (1, 1, 1), "^the prediction has no prediction for 1 case"),
    ],
)
def test_bad_label_maps(reference, prediction, spacing, message):
    with pytest.raises(InputError, match=message):
        score("segmentation", reference, prediction, spacing=spacing)
