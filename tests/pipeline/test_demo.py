from pathlib import Path

from cohortgate.pipeline.demo import _record_kept


def test_the_next_demo_starts_from_its_own_record_and_the_committed_one_stays(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    files = [Path("dvc.lock"), Path("metrics/a/scores.json")]
    files[1].parent.mkdir(parents=True)
    for path in files:
        path.write_text("committed")
    for found, left in [("committed", "first"), ("first", "second")]:
        with _record_kept():
            for path in files:
                assert path.read_text() == found
                path.write_text(left)
        assert [path.read_text() for path in files] == ["committed"] * 2
