from types import SimpleNamespace

from cohortgate.demo.lidc.database import Outline, Ratings
from cohortgate.demo.lidc.findings import write_label_tables
from cohortgate.demo.lidc.nodules import Nodule

PLAIN = Ratings(
    1, 1, calcification=6, sphericity=1, margin=5, lobulation=1, spiculation=1, texture=5, malignancy=1
)


def test_three_readers_vote_and_the_fourth_is_read_at_two_thresholds(tmp_path):
    changes = [
        {"calcification": 1, "margin": 3, "spiculation": 5, "texture": 1},
        {"lobulation": 3, "spiculation": 3, "texture": 2, "margin": 4},
        {"calcification": 5, "margin": 1, "lobulation": 5, "texture": 3},
        {"spiculation": 2, "texture": 4},
    ]
    outlines = tuple(Outline(7 + n, PLAIN._replace(**change), ()) for n, change in enumerate(changes))
    write_label_tables([Nodule(SimpleNamespace(id=5, patient="P"), outlines, readers=4)], tmp_path)

    header = "case,calcification,indistinct_margin,lobulation,spiculation,texture\n"
    assert {path.stem: path.read_text().removeprefix(header) for path in tmp_path.iterdir()} == {
        "reference": "P_0007,present,present,,,part-solid\n",
        "reader": "P_0007,,,present,present,non-solid\n",
        "reader-strict": "P_0007,,,present,,non-solid\n",
    }
