import pytest

from benchmarks.gate.measurement import rates


@pytest.mark.parametrize("shape", ["1 case", "1-4 cases"])
def test_intervals_cover_and_rules_decide(shape):
    for name, found in rates(shape, 100, cohorts=200).items():
        if name.endswith("coverage"):
            assert 0.91 <= found[0] <= 0.99, name
        else:
            assert found[0] <= 0.08, name
            assert found[1] >= 0.65, name
