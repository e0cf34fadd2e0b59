import pytest

from cohortgate.core.errors import InputError
from cohortgate.tasks.vlm.corpus.images import Corpus
from tests.tasks.vlm.corpus.benchmarks import OPEN, sha256, write_corpus
from tests.tasks.vlm.scenes import spec


def test_a_task_finds_its_image_and_source(tmp_path):
    entry = OPEN | {"source_id": 7, "window_preset": "ct_lung"}
    corpus = Corpus.read(write_corpus(tmp_path, {"ct\\a.dcm": entry}, {"ct/a.dcm": b"a"}))
    own = spec(image_ref="ct/a.dcm")
    assert corpus.path(own) == tmp_path / "images/ct/a.dcm"
    assert corpus.image_hash(own) == sha256(b"a")
    assert corpus.attribution(own) == "atlas 7, CC-BY-4.0"
    assert corpus.may_be_shown(own)
    assert corpus.preset(own) == "ct_lung"
    assert corpus.preset(spec(image_ref="ct/a.dcm", window_preset="ct_bone")) == "ct_bone"


def test_the_source_list_is_optional(tmp_path):
    corpus = Corpus.read(write_corpus(tmp_path, images={"T-1.png": b"a"}))
    assert (corpus.preset(spec()), corpus.attribution(spec()), corpus.may_be_shown(spec())) == (
        None,
        None,
        False,
    )
    with pytest.raises(InputError, match=r"T-2\.png, the image of task T-2, is missing"):
        corpus.image_hash(spec("T-2"))


@pytest.mark.parametrize("tier", ["research_only", "commercial", None])
def test_only_a_commercial_safe_image_may_be_shown(tmp_path, tier):
    corpus = Corpus.read(write_corpus(tmp_path, {"T-1.png": OPEN | {"license_tier": tier}}))
    assert not corpus.may_be_shown(spec())


def test_the_digest_covers_the_list_and_the_bytes(tmp_path):
    scenes = [
        ({"a": OPEN}, {"a": b"1"}),
        ({"a": OPEN}, {"a": b"2"}),
        ({"a": OPEN}, {"a": b"1", "x/b": b"1"}),
        ({"a": OPEN | {"notes": "changed"}}, {"a": b"1"}),
        (None, {"a": b"1"}),
    ]
    digests = {Corpus.read(write_corpus(tmp_path / str(n), *scene)).digest for n, scene in enumerate(scenes)}
    assert len(digests) == len(scenes)


def test_the_digest_passes_over_place_layout_links_and_litter(tmp_path):
    first = write_corpus(tmp_path / "first", {"x/a": OPEN}, {"x/a": b"1"})
    second = write_corpus(tmp_path / "second", {"x/a": OPEN}, {".a.part": b"", "Thumbs.db": b""})
    (second / "images/x").symlink_to(first / "images/x")
    (second / "images/loop").symlink_to(second / "images")
    listed = second / "image_sources.yaml"
    listed.write_bytes(b"# A comment\r\n" + listed.read_bytes().replace(b"\n", b"\r\n"))
    assert Corpus.read(first).digest == Corpus.read(second).digest


@pytest.mark.parametrize(
    ("sources", "reason"),
    [
        (None, "Give the corpus folder"),
        (["a.png"], "needs the key `images`"),
        ({"../a.png": OPEN}, "must be a path within"),
        ({"a.png": OPEN, "./a.png": OPEN}, "listed twice"),
        ({"a.png": {"sha256": "abc"}}, "64 hexadecimal"),
        ({"a.png": {"window_preset": "lung"}}, "window_preset"),
    ],
)
def test_a_bad_source_list_is_refused(tmp_path, sources, reason):
    with pytest.raises(InputError, match=reason):
        Corpus.read(write_corpus(tmp_path, sources))
