import shutil
from functools import partial
from pathlib import Path

import pytest

from cohortgate import InputError
from cohortgate.formats.storage import atomic
from cohortgate.formats.storage.atomic import check_replaceable, replace_folder, steady, write_file
from cohortgate.formats.storage.journal import journal
from cohortgate.formats.storage.ownership import Output

LISTED = Output("a test", "a", lambda *_: ["a", "stale"])
MARKED = Output("a test", "marker", lambda folder, _: ["marker"] if (folder / "marker").exists() else None)


def tree(folder):
    return {str(path.relative_to(folder)): path.read_text() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture
def out(tmp_path):
    for name in ("a", "stale", "mine/b"):
        write_file(tmp_path / "out" / name, "old")
    return tmp_path / "out"


@pytest.mark.parametrize(("kind", "kept"), [(None, {}), (LISTED, {"out/mine/b": "old"})])
def test_a_folder_is_replaced_only_at_the_end(out, kind, kept):
    with replace_folder(out, kind) as draft:
        (draft / "a").write_text("new")
        assert (out / "a").read_text() == "old"
    assert tree(out.parent) == {"out/a": "new"} | kept


@pytest.mark.parametrize("name", ["mine/b", "mine", "mine/b/c", "MINE/B"])
def test_a_users_file_in_the_way_stops_the_swap(out, name):
    before = tree(out.parent)
    with (
        pytest.raises(InputError, match="mine/b, which cohortgate did not"),
        replace_folder(out, LISTED) as draft,
    ):
        write_file(draft / name, "new")
    assert tree(out.parent) == before


def test_a_users_links_and_empty_folders_are_kept(out):
    (out / "empty").mkdir()
    (out / "link").symlink_to("nowhere")
    with replace_folder(out, LISTED) as draft:
        (draft / "a").write_text("new")
    assert ((out / "empty").is_dir(), (out / "link").readlink()) == (True, Path("nowhere"))


@pytest.mark.parametrize("text", ["My notes", '{\n  "a": 1\n}', 'notes\n{"a'])
def test_a_journal_trims_no_file_of_the_users(out, text):
    (out / "a").write_text(text)
    with pytest.raises(InputError, match="did not write"), journal(out / "a"):
        pass
    assert (out / "a").read_text() == text


def test_an_interruption_changes_nothing(out):
    def interrupted():
        with replace_folder(out) as draft:
            (draft / "a").write_text("new")
            raise KeyboardInterrupt

    before = tree(out.parent)
    with pytest.raises(KeyboardInterrupt):
        interrupted()
    assert tree(out.parent) == before


def test_links_are_written_through(out):
    link = out.with_name("link")
    link.symlink_to(out)
    with replace_folder(link) as draft:
        (draft / "a").write_text("new")
    (out / "b").symlink_to("a")
    write_file(out / "b", "newer")
    assert link.is_symlink()
    assert tree(out) == {"a": "newer", "b": "newer"}


def test_an_impossible_path_is_bad_input(tmp_path):
    write_file(tmp_path / "file", "")
    with pytest.raises(InputError, match="cannot be written"):
        write_file(tmp_path / "file/child", "")


def test_only_new_or_empty_folders_and_earlier_outputs_are_replaceable(tmp_path, monkeypatch):
    write_file(tmp_path / "earlier/marker", "")
    write_file(tmp_path / "other/thesis", "")
    (tmp_path / "empty").mkdir()
    for name in ("new/deep", "empty", "earlier"):
        check_replaceable(tmp_path / name, MARKED)

    (tmp_path / "earlier/inside").mkdir()
    monkeypatch.chdir(tmp_path / "earlier/inside")
    monkeypatch.setattr("os.path.ismount", lambda path: path.name == "empty")
    refusals = {
        "other": "not an earlier output",
        "other/thesis": "is a file",
        "earlier": "working folder",
        "earlier/inside": "working folder",
        "empty": "mount point",
    }
    for name, message in refusals.items():
        with pytest.raises(InputError, match=message):
            check_replaceable(tmp_path / name, MARKED)


@pytest.mark.parametrize("place", ["inner", "."])
def test_an_output_within_an_output_waits_for_no_lock(out, monkeypatch, place):
    monkeypatch.setattr("time.sleep", lambda _: pytest.fail("It waited"))
    with replace_folder(out) as draft, replace_folder(draft / place) as inner:
        (inner / "a").write_text("new")
    assert tree(out.parent) == {str(Path("out", place, "a")): "new"}


def test_a_writer_never_swaps_past_anothers_lock(out, monkeypatch):
    before = tree(out.parent)
    locked = partial(atomic._locked, timeout_s=0)
    monkeypatch.setattr(atomic, "_locked", locked)
    with locked(out.parent), pytest.raises(InputError, match="another process keeps"), replace_folder(out):
        pass
    assert tree(out.parent) == before


def test_a_deleted_output_stays_deleted(out, monkeypatch):
    with monkeypatch.context() as killed:
        killed.setattr("shutil.rmtree", lambda *_, **__: None)
        with replace_folder(out) as draft:
            (draft / "a").write_text("new")
    shutil.rmtree(out)
    with steady(out):
        assert not out.exists()
