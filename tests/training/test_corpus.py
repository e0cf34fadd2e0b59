import nibabel as nib
import numpy as np
import pytest

from cohortgate import InputError
from cohortgate.training.corpus import TrainingCorpus
from cohortgate.training.recipe import Recipe
from tests.volumes import write_label_map


@pytest.fixture
def corpus(tmp_path):
    generator = np.random.default_rng(0)
    for case in "abcdef":
        write_label_map(
            tmp_path / f"imagesTr/{case}_0000.nii.gz", generator.integers(0, 999, (4, 5, 6), np.int16)
        )
        write_label_map(tmp_path / f"labelsTr/{case}.nii.gz", generator.integers(0, 3, (4, 5, 6), np.uint8))

    def read(cohort=None):
        if cohort:
            (tmp_path / "cohort.csv").write_text(cohort.replace(" ", "\n"))
        return TrainingCorpus.of(
            Recipe(experiment="x", seeds=[0], data=str(tmp_path), test_patients=1, val_patients=1)
        )

    return read


def test_an_nnunet_folder_is_split_by_patient(corpus, tmp_path):
    (tmp_path / "dataset.json").write_text('{"labels": {"background": 0, "liver": 1}}')
    found = corpus("case,patient a,1 b,1 c,2 d,2 e,3 f,3")
    assert sorted(map(list, found.table.groupby("split").groups.values())) == [[*"ab"], [*"cd"], [*"ef"]]
    assert (found.names, len(list(found.read()))) == ({1: "liver"}, 6)


@pytest.mark.parametrize(
    ("cohort", "message"),
    [
        ("case,patient,split a,1,train b,2,val c,1,test", "more than one split: 1"),
        ("case,patient,split a,p01,train b,p2,val c,P1,test", "zero padding"),
        ("case,subject a,1 b,2 c,1", "rename it `patient`"),
        ("case,split a,train b,holdout", "holdout"),
        ("case a b", "none of 1 patient to train on"),
    ],
)
def test_a_split_that_may_leak_is_refused(corpus, cohort, message):
    with pytest.raises(InputError, match=message):
        corpus(cohort)


@pytest.mark.parametrize(("name", "step"), [("imagesTr/{}_0000.nii.gz", -1), ("labelsTr/{}.nii.gz", 1)])
def test_the_same_voxels_under_two_names_are_refused(corpus, tmp_path, name, step):
    write_label_map(tmp_path / name.format("c"), nib.load(tmp_path / name.format("a")).get_fdata()[::step])
    with pytest.raises(InputError, match=r"a \(train\) and c \(test\) have the same voxels"):
        list(corpus("case,split a,train b,val c,test").read())


def test_labels_are_brought_to_their_images_order_or_refused(corpus, tmp_path):
    path = tmp_path / "labelsTr/a.nii.gz"
    image = nib.load(path)
    labels = image.get_fdata()
    nib.save(image.as_reoriented([[1, -1], [0, 1], [2, 1]]), path)
    np.testing.assert_array_equal(next(corpus().read()).labels, labels)
    write_label_map(path, labels, spacing=(2, 1, 1))
    with pytest.raises(InputError, match="on one grid"):
        list(corpus().read())
