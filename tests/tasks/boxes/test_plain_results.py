"""The quick reader of plain COCO results, and the quick sort, against the general ways."""

import json

import numpy as np
import pandas as pd
import pytest

from cohortgate.formats.documents import read_json
from cohortgate.tasks.boxes import study
from cohortgate.tasks.boxes.options import BoxOptions
from cohortgate.tasks.boxes.sources import coco
from cohortgate.tasks.boxes.sources.records import Reference, image_table, texts

ONE = '{"image_id": 1, "category_id": 2, "bbox": [10, 20, 30, 40], "score": 0.5}'


def test_plain_results_are_read_to_the_last_bit_as_any_others_are(tmp_path):
    rng, path, options = np.random.default_rng(0), tmp_path / "results.json", BoxOptions(invalid="ignore")
    entries = [
        {
            "bbox": (rng.random(4) * 500 - 5).tolist(),
            "score": rng.random() ** 20,
            "image_id": int(rng.choice([7, 0, -3, 2**62 + 1])),
            "category_id": int(rng.integers(3)),
        }
        for _ in range(2000)
    ]
    path.write_text(json.dumps([*entries, json.loads(ONE)], indent=1))
    quick = coco.read_plain_results(path, options)
    general = coco.read_results(
        path, read_json(path), Reference("", image_table([]), pd.DataFrame()), options
    )
    pd.testing.assert_frame_equal(quick.boxes, general.boxes, check_exact=True)
    assert quick.notes
    assert vars(quick) | {"boxes": None} == vars(general) | {"boxes": None}


@pytest.mark.parametrize(
    "odd",
    [
        ONE.replace(old, new)
        for old, news in {
            "0.5": ["null", "NaN", "Inf", "1e999", '"0.5"', "true", "[0.5]", "00.5", ".5", '0.5, "score": 1'],
            ', "score": 0.5': ["", ', "score": null, "score": 1', ', "score": 1, "file_name": "a.png"'],
            '_id": 1': ['_id": 1.0', '_id": "1"', '_id": true', '_id": null', f'_id": {2**64}'],
            "[10, 20, 30, 40]": [
                "null",
                "[]",
                "[1, 2, 3]",
                "[1, 2, 3, null]",
                '[1, 2, 3, "4"]',
                "[1, 2, 3, 4, 5]",
            ],
        }.items()
        for new in news
    ]
    + [
        "null",
        "{}",
        "3",
        "",
        f"[{ONE}]",
        f'{ONE}], "rows": [{ONE}',
        f'{ONE}]}} {{"rows": [{ONE}',
        f"{ONE}]}}\0",
    ],
)
def test_anything_else_is_left_to_the_general_reader(tmp_path, odd):
    (path := tmp_path / "results.json").write_text(f"[{ONE}, {odd}]")
    assert coco.read_plain_results(path, BoxOptions()) is None


@pytest.mark.parametrize("text", ["", "[]", "null", ONE, f"[{ONE}", f"[{ONE}] 1", f"[{ONE}]}}"])
def test_so_is_what_is_no_list_of_results(tmp_path, text):
    (path := tmp_path / "results.json").write_text(text)
    assert coco.read_plain_results(path, BoxOptions()) is None


@pytest.mark.parametrize("rows", [0, 1, 2, 500])
def test_sorting_only_the_ties_gives_the_order_of_a_full_sort(rows):
    rng = np.random.default_rng(rows)
    keys = [rng.integers(60, size=rows), *rng.choice([-1, -0.0, 0, 1, 2, np.nan], (3, rows))]
    assert study._sorted_by(keys).tolist() == np.lexsort(keys[::-1]).tolist()


@pytest.mark.parametrize(
    "ids", [["0", "2", "10"], ["01", "1", "2"], ["2", "1,1"], ["2", ""], ["9", "9" * 30], ["3", "10", "a"]]
)
def test_objects_are_ordered_by_number_and_then_by_name(ids):
    (ranks,) = study._id_order(pd.DataFrame({"object": texts(ids[::-1])}))
    assert (np.diff(ranks) < 0).all()
