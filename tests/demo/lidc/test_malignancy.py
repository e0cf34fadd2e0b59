from types import SimpleNamespace

from cohortgate.demo.lidc.database import Outline, Ratings
from cohortgate.demo.lidc.malignancy import write_malignancy_tables
from cohortgate.demo.lidc.nodules import Nodule


def test_three_readers_vote_and_the_fourth_keeps_their_rating(tmp_path):
    outlines = tuple(Outline(7, Ratings(*[1] * 8, malignancy=rating), ()) for rating in (4, 2, 3, 5))
    write_malignancy_tables([Nodule(SimpleNamespace(id=5, patient="P"), outlines, readers=4)], tmp_path)

    found = {path.stem: path.read_text() for path in tmp_path.rglob("*.csv")}
    expected = {"reference": 1, "reader": 2, "1": 1, "2": 0, "3": 1, "4": 0}
    assert found == {name: f"case,suspicious\nP_0007,{value}\n" for name, value in expected.items()}
