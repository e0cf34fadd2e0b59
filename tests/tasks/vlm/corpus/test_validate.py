import pydicom
import pytest

from tests.dicom_scenes import SECRET, dataset
from tests.formats.pictures import write_image
from tests.tasks.vlm.corpus.benchmarks import OPEN, picture, sha256, write_benchmark, write_corpus
from tests.tasks.vlm.scenes import task


def test_a_sound_benchmark_at_the_default_places(cli, tmp_path, monkeypatch):
    write_benchmark(tmp_path, {"a.png": OPEN | {"sha256": sha256(picture()).upper()}}, {"a.png": picture()})
    monkeypatch.chdir(tmp_path)
    done = cli("corpus", "validate")
    assert (done.code, done.out) == (0, "1 valid task and 1 image file: 0 errors, 0 warnings.\n")


def test_a_fresh_clone_is_told_what_to_fetch(cli, tmp_path):
    sources = {"a.png": OPEN | {"url": "http://127.0.0.1/a.png", "sha256": "a" * 64}, "b.png": {}}
    tasks, corpus = write_benchmark(tmp_path, sources, tasks=[task("a"), task("b"), task("c")])
    done = cli("corpus", "validate", tasks, corpus)
    assert done.code == 0
    kinds = ["downloaded (1): a.png", "get these yourself (1): b.png", "list these yourself (1): c.png"]
    for text in [*kinds, f"download {tasks} {corpus}"]:
        assert text in done.out
    done = cli("corpus", "validate", tasks, corpus, "--require-images")
    assert (done.code, "4 errors" in done.out) == (2, True)
    write_corpus(corpus, images={"a.png": picture()})
    done = cli("corpus", "validate", tasks, corpus)
    assert (done.code, "wrong checksum" in done.out) == (2, True)


def test_every_error_is_listed(cli, tmp_path):
    sources = {
        "absent.png": OPEN,
        "changed.png": OPEN | {"sha256": "a" * 64},
        "unlicensed.png": {"source": "atlas"},
        "broken.png": OPEN,
        "mistyped.png": {"sha256": "x"},
    }
    images = dict.fromkeys(["changed.png", "unlicensed.png", "unlisted.png"], picture()) | {
        "broken.png": b"?"
    }
    tasks = [task(name) for name in ("absent", "changed", "unlicensed", "broken", "unlisted")]
    tasks += [task("odd", modality="pet"), task("blank", name="")]
    done = cli("corpus", "validate", *write_benchmark(tmp_path, sources, images, tasks), "--require-images")
    assert done.code == 2
    for text in [
        "odd.yaml: modality",
        "blank.yaml: name",
        "mistyped.png: sha256",
        "absent.png is missing",
        "changed.png: wrong checksum",
        "unlicensed.png: no licence",
        "unlisted.png: no licence",
        "broken.png cannot be read",
        "8 errors",
    ]:
        assert text in done.out


@pytest.mark.parametrize(
    ("name", "text", "found"),
    [
        ("ids.txt", "# known\npneumothorax\n", "0 errors"),
        ("ids.yaml", "- pneumothorax\n", "0 errors"),
        ("ids.txt", "pneumothorax-left\n", "Did you mean 'pneumothorax-left'"),
        ("ids.json", '{"a": 1}', "not a plain list"),
    ],
)
def test_conditions_are_checked_against_a_list(cli, tmp_path, name, text, found):
    (tmp_path / name).write_text(text)
    folders = write_benchmark(tmp_path, {"a.png": OPEN}, {"a.png": picture()})
    done = cli("corpus", "validate", *folders, "--conditions", tmp_path / name)
    assert found in done.out + done.err
    assert done.code == (0 if found == "0 errors" else 2)


def test_identity_is_warned_of_and_never_printed(cli, tmp_path):
    tasks, corpus = write_benchmark(tmp_path, {"a": OPEN})
    nested = [dataset(OperatorsName="Okonkwo^Ifeoma")]
    tags = {"PatientBirthDate": "19310704", "AccessionNumber": "", "ContributingEquipmentSequence": nested}
    write_image(corpus / "images/a", [1, 2], BurnedInAnnotation="YES", **tags)
    write_image(corpus / "images/stray", [1, 2], Modality="US")
    done = cli("corpus", "validate", tasks, corpus)
    assert done.code == 0
    assert (
        "a: identity tags are filled in: OperatorsName, PatientBirthDate, PatientID, PatientName." in done.out
    )
    assert "a: it declares burned-in annotation" in done.out
    assert "stray: ultrasound often has burned-in" in done.out
    assert not any(value in done.out + done.err for value in (*SECRET.split("^"), "Okonkwo", "19310704"))


def test_emptied_tags_give_no_warning(cli, tmp_path):
    tasks, corpus = write_benchmark(tmp_path, {"a": OPEN})
    scan = pydicom.dcmread(write_image(corpus / "images/a", [1, 2], Modality="US", BurnedInAnnotation="NO"))
    scan.PatientName, scan.PatientID = "^^", ""
    scan.save_as(corpus / "images/a")
    assert "0 errors, 0 warnings" in cli("corpus", "validate", tasks, corpus).out


def test_doubtful_entries_are_warnings(cli, tmp_path):
    sources = {
        "a.png": OPEN | {"license": "cc by-nc"},
        "b.png": OPEN | {"license_tier": "open", "window_preset": "ct_lung"},
        "unused.png": OPEN,
    }
    tasks = [task("a", reference_solution="There is a pneumothorax."), task("b")]
    folders = write_benchmark(tmp_path, sources, dict.fromkeys(["a.png", "b.png"], picture()), tasks)
    done = cli("corpus", "validate", *folders)
    assert done.code == 0
    for text in [
        "cc by-nc is not commercial_safe",
        "b.png: no known license_tier",
        "ct_lung has no effect",
        "task b is xray",
        "used by no task: unused.png",
        "never states the side that its laterality asks for: a.",
    ]:
        assert text in done.out


@pytest.mark.realdata
def test_the_public_benchmark_loads(cli, real_data):
    root = real_data / "vlm/radslice"
    done = cli("corpus", "validate", root / "configs/tasks", root / "corpus")
    assert "330 valid tasks and 0 image files" in done.out
    assert (done.code, done.out.count("no licence. Add")) == (0, 7)
    assert "never states the side" in done.out
