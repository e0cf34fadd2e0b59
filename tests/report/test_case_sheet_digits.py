import csv
import io

import numpy as np
import pandas as pd

from cohortgate.core.hashing import rounded
from cohortgate.formats.tables import csv_bytes
from cohortgate.report.case_sheet import rounded_all


def awkward_floats():
    rng = np.random.default_rng(0)
    spread = rng.normal(size=20_000) * 10.0 ** rng.integers(-15, 18, 20_000)
    ties = (rng.integers(10**11, 10**12, 5_000) + 0.5) / 10.0 ** rng.integers(0, 20, 5_000)
    powers = 10.0 ** np.arange(-20, 20)
    near = [np.nextafter(powers, 0), powers, np.nextafter(powers, np.inf)]
    return np.concatenate([spread, ties, *near, [0.0, -0.0, np.nan, np.inf, -np.inf, 5e-324, 1e308]])


def test_a_column_is_rounded_as_single_values_are():
    values = awkward_floats()
    np.testing.assert_array_equal(rounded_all(values), np.array(rounded(values.tolist()), float))


def test_cells_are_spelled_as_the_standard_librarys_writer_spells_them():
    values = np.concatenate([awkward_floats(), rounded_all(awkward_floats())])
    texts = np.resize(["a,b", 'say "no"', "two\nlines", "cr\r", "", " é "], len(values)).tolist()
    expected = io.StringIO()
    cells = ["" if np.isnan(value) else value for value in values.tolist()]
    csv.writer(expected).writerows([("text", "number"), *zip(texts, cells, strict=True)])
    frame = pd.DataFrame({"text": texts, "number": values})
    assert csv_bytes(frame, line_end="\r\n").decode() == expected.getvalue()
