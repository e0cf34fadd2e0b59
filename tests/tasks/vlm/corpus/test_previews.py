import json

from cohortgate.formats.images.rendering import render
from tests.formats.pictures import write_image
from tests.tasks.vlm.corpus.benchmarks import OPEN, picture, write_benchmark
from tests.tasks.vlm.scenes import task, write_tasks


def test_previews_are_what_a_model_sees(cli, tmp_path):
    folders = write_benchmark(tmp_path, {"ct": OPEN | {"window_preset": "ct_brain"}, "absent.png": OPEN})
    scan, out = write_image(tmp_path / "corpus/images/ct", [0, 40, 500]), tmp_path / "out"
    done = cli("corpus", "render", *folders, "--out", out)
    assert done.code == 2
    assert "the image of task T-2, is missing" in done.out
    assert (out / "T-1.png").read_bytes() == render(scan, "ct_brain").png
    entry = json.loads((out / "rendered.json").read_text())["T-1.png"]
    assert (entry["window"], entry["attribution"]) == ("preset", "atlas, CC-BY-4.0")


def test_old_previews_go_and_other_files_stay(cli, tmp_path):
    folders = write_benchmark(
        tmp_path, {"a.png": OPEN, "b.png": OPEN}, {"a.png": picture(), "b.png": picture()}
    )
    out = tmp_path / "out"
    assert cli("corpus", "render", *folders, "--out", out).code == 0
    (out / "mine.png").touch()
    assert cli("corpus", "render", *folders, "--out", out, "--task", "T-2").code == 0
    assert sorted(path.name for path in out.iterdir()) == ["T-2.png", "mine.png", "rendered.json"]
    assert "has no task 'T-3'" in cli("corpus", "render", *folders, "--out", out, "--task", "T-3").err
    assert "whose hash" in cli("corpus", "render", *folders, "--out", folders[1] / "images/out").err


def test_an_id_is_never_a_path(cli, tmp_path):
    tasks, corpus = write_benchmark(tmp_path, {"a.png": OPEN}, {"a.png": picture()})
    write_tasks(tasks / "more", task("../up", image_ref="a.png"))
    assert cli("corpus", "render", tasks, corpus, "--out", tmp_path / "out").code == 0
    assert (tmp_path / "out/..%2Fup.png").is_file()


def test_a_users_picture_and_index_are_never_lost(cli, tmp_path):
    folders = write_benchmark(
        tmp_path, {"a.png": OPEN, "b.png": OPEN}, {"a.png": picture(), "b.png": picture()}
    )
    out = tmp_path / "out"
    assert cli("corpus", "render", *folders, "--out", out, "--task", "T-2").code == 0
    (out / "T-1.png").write_text("mine")
    assert "T-1.png, which cohortgate did not write" in cli("corpus", "render", *folders, "--out", out).err
    (out / "rendered.json").write_text('{"T-1.png": {}}')
    assert "not an earlier output" in cli("corpus", "render", *folders, "--out", out).err
    assert (out / "T-1.png").read_text() == "mine"
