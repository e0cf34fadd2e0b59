import numpy as np
import pandas as pd
import pytest

from cohortgate.core.errors import InputError
from cohortgate.formats.tables import csv_bytes, read_table

ROWS = 25_000


@pytest.fixture(scope="module")
def frame():
    names = np.resize(["plain", "a,b", 'say "ah"', "Zoë", "two\nlines"], ROWS)
    scores = np.random.default_rng(0).lognormal(0, 9, ROWS)
    return pd.DataFrame({"case": [f"c{row}" for row in range(ROWS)], "name": names, "score": scores})


def test_a_table_of_many_blocks_is_written_as_pandas_does_and_read_back(frame, tmp_path, monkeypatch):
    monkeypatch.setattr("cohortgate.formats.tables.writing._BLOCK_CELLS", 1)
    assert csv_bytes(frame) == frame.to_csv(index=False, lineterminator="\n").encode()
    (tmp_path / "t.csv").write_bytes(csv_bytes(frame))
    table = read_table(tmp_path / "t.csv")
    assert table.text("name").tolist() == frame["name"].tolist()
    np.testing.assert_array_equal(table.numbers("score"), frame["score"])


def test_a_ragged_row_in_a_late_block_is_named(frame, tmp_path):
    (tmp_path / "t.csv").write_bytes(csv_bytes(frame[["case", "score"]]) + b"last,1,2\n")
    with pytest.raises(InputError, match=f"line {ROWS + 2}: 3 cells"):
        read_table(tmp_path / "t.csv")
