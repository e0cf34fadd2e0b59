import numpy as np
import pandas as pd
import pytest
import torch
from medpy.metric.binary import dc

from cohortgate import InputError
from cohortgate.training import DiceCounts, History

NAMES = ["background", "heart", "aorta", "absent"]


def one_hot(labels):
    return torch.nn.functional.one_hot(torch.as_tensor(labels), len(NAMES)).movedim(-1, 1)


def counted(predicted, expected, patient="v"):
    counts = DiceCounts(["background", "heart"])
    counts.update(torch.tensor([[predicted]]), torch.tensor([[expected]]), [f"{patient}_0000"])
    return counts


@pytest.mark.parametrize("channels", [False, True])
def test_shuffled_batches_give_medpys_dice_of_each_patients_volume(channels):
    generator = np.random.default_rng(0)
    predicted, expected = generator.integers(0, 3, (2, 12, 6, 7))
    predicted[:4] %= 2
    expected[:8] %= 2
    stems = np.array([f"Patient_{at // 4:02}_{at % 4:04}" for at in range(12)])
    counts = DiceCounts(NAMES)
    for batch in np.split(generator.permutation(12), [5, 10]):
        sides = [(one_hot if channels else torch.tensor)(side[batch]) for side in (predicted, expected)]
        counts.update(sides[0].float(), sides[1], stems[batch], loss=torch.tensor(float(len(batch))))

    def dice(label, patients):
        return np.mean(
            [dc(*(side[4 * p : 4 * p + 4] == label for side in (predicted, expected))) for p in patients]
        )

    heart, aorta = dice(1, [0, 1, 2]), dice(2, [1, 2])
    legacy = [
        dc(p == label, e == label) if (p == label).any() or (e == label).any() else 1
        for p, e in zip(predicted, expected, strict=True)
        for label in (1, 2, 3)
    ]
    figures = [4.5, heart, aorta, np.nan, (heart + aorta) / 2, np.mean(legacy)]
    assert list(counts.metrics().values()) == pytest.approx(figures, nan_ok=True)
    at = counts.stems.index(stems[0])
    assert counts.counts()[at, 1].tolist() == [
        (predicted[0] & expected[0]).sum(),
        expected[0].sum(),
        predicted[0].sum(),
    ]


def test_a_batch_is_counted_without_reading_a_value_from_its_device():
    """Tensors on the meta device have no values, so reading one raises."""
    scores, labels = (
        torch.empty(2, 4, 5, 5, device="meta"),
        torch.empty(2, 5, 5, dtype=torch.long, device="meta"),
    )
    DiceCounts(NAMES).update(scores, labels, ["a", "b"], loss=scores.mean(), patients=["p", "p"])


@pytest.mark.parametrize(
    ("prediction", "reference", "stem", "message"),
    [
        (torch.zeros(1, 3, 3), torch.full((1, 3, 3), 63), "a_0000", "label scale"),
        (torch.full((1, 4, 3, 3), torch.nan), torch.zeros(1, 3, 3), "a_0000", "NaN"),
        (torch.full((1, 1, 3, 3), 0.7), torch.zeros(1, 3, 3), "a_0000", "not exactly one"),
        (torch.zeros(1, 5, 3, 3), torch.zeros(1, 3, 3), "a_0000", "a channel for each class"),
        (torch.zeros(1, 3, 1), torch.zeros(1, 3, 3), "a_0000", "for every slice"),
        (torch.zeros(1, 3, 3), torch.zeros(1, 3, 3), "a", "each slice's patient"),
    ],
)
def test_what_is_no_batch_of_labels_is_refused(prediction, reference, stem, message):
    counts = DiceCounts(NAMES)
    with pytest.raises(InputError, match=message):
        counts.update(prediction, reference, [stem]) or counts.metrics()


def test_the_best_epoch_is_the_first_strict_maximum(tmp_path):
    history, train = History(tmp_path), counted([1], [1], "t")
    epochs = [([0, 0], [0, 0]), ([1, 0], [1, 1]), ([1, 0], [1, 0]), ([1, 1], [1, 1]), ([0, 1], [1, 0])]
    assert [history.record(train, counted(*sides), lr=0.1) for sides in epochs] == [0, 1, 1, 0, 0]
    table = pd.read_csv(tmp_path / "epochs.csv")
    figures = [
        f"{split}_{name}"
        for split in ("train", "val")
        for name in ("loss", "dice_heart", "dice_fg", "dice_legacy_fg")
    ]
    assert list(table) == ["epoch", *figures, "lr", "seconds", "is_best"]
    assert table["val_dice_fg"].tolist() == pytest.approx([np.nan, 2 / 3, 1, 1, 0], nan_ok=True)
    with np.load(tmp_path / "val_counts_best.npz") as best:
        assert (best["counts"].tolist(), best["stems"].tolist()) == ([[[1, 1, 1], [1, 1, 1]]], ["v_0000"])


def test_leaks_and_counts_kept_over_epochs_are_refused(tmp_path):
    val = counted([1], [1])
    with pytest.raises(InputError, match="both training and validation: v"):
        History(tmp_path).record(val, val, lr=1)
    val.update(torch.ones(1, 1, 1), torch.ones(1, 1, 1), ["v_0000"])
    with pytest.raises(InputError, match="more than once"):
        History(tmp_path).record(counted([1], [1], "t"), val, lr=1)


def test_a_restarted_training_keeps_its_best_epoch(tmp_path):
    train = counted([1], [1], "t")
    History(tmp_path).record(train, counted([1, 0], [1, 1]), lr=1)
    with pytest.raises(InputError, match="resume=True"):
        History(tmp_path)
    resumed = History(tmp_path, resume=True)
    worse, same, better = counted([0], [1]), counted([1, 0], [1, 1]), counted([1], [1])
    assert [resumed.record(train, val, lr=1) for val in (worse, same, better)] == [False, False, True]
    assert pd.read_csv(tmp_path / "epochs.csv")["is_best"].tolist() == [1, 0, 0, 1]


def test_a_loss_may_be_a_number():
    counts = DiceCounts(2)
    counts.update(torch.ones(1, 1, 1), torch.ones(1, 1, 1), ["a_0000"], loss=0.25)
    assert counts.metrics()["loss"] == 0.25
