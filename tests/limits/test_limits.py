"""Files past a limit are refused by name. benchmarks/limits measures how soon."""

import json

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import cohortgate
from benchmarks.limits.oversized import FILES
from cohortgate import InputError
from cohortgate.formats import limits
from cohortgate.formats.documents import parse_yaml, read_json
from cohortgate.formats.images.rendering import render
from cohortgate.formats.tables import read_table
from cohortgate.formats.volumes.nifti import read_nifti
from cohortgate.formats.volumes.slices import stitch
from cohortgate.models.agent.imaging.masks import load_masks, save_masks
from cohortgate.models.agent.tool import ToolError
from tests.formats.pictures import write_image
from tests.volumes import write_label_map


@pytest.fixture(autouse=True)
def _scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
@pytest.mark.parametrize("title", FILES)
def test_the_command_refuses(title, cli, monkeypatch):
    # The bombs are built to twice these limits, so smaller ones keep the test quick.
    monkeypatch.setenv("COHORTGATE_MAX_FILE_BYTES", "10_000_000")
    monkeypatch.setenv("COHORTGATE_MAX_SURPLUS_BYTES", "1000000")
    monkeypatch.setenv("COHORTGATE_MAX_CELLS", "200000")
    write, reason = FILES[title]
    done = cli(*write().split())
    assert done.code == 2, done.err
    assert reason in done.err
    assert "big" in done.err


def test_real_sizes_are_well_inside():
    for shape in [(512, 512, 2000), (1000, 1000, 1000)]:
        assert np.prod(shape) * 4 <= limits.VOXELS.most
    assert limits.CELLS.most >= 100_000 * 14 * 10


def a_volume(folder):
    return read_nifti, write_label_map(folder / "big.nii", np.ones((4, 5, 6), np.uint8))


def frames(folder):
    return render, write_image(folder / "big.dcm", np.ones((4, 5, 6)))


def slices(folder):
    Image.new("L", (5, 4)).save(folder / "big_0000.png")
    return lambda path: stitch(dict.fromkeys(range(6), path), (4, 5, 6)), folder / "big_0000.png"


def a_picture(folder):
    Image.new("L", (12, 10)).save(folder / "big.png")
    return render, folder / "big.png"


def a_table(folder):
    pd.DataFrame(np.ones((40, 3)), columns=list("abc")).to_parquet(folder / "big.parquet")
    return read_table, folder / "big.parquet"


def a_document(folder):
    (folder / "big.json").write_text(json.dumps("x" * 118))
    return read_json, folder / "big.json"


def nested(folder):
    (folder / "big.json").write_text("[" * 120 + "]" * 120)
    return read_json, folder / "big.json"


def nested_yaml(folder):
    return lambda text: parse_yaml(text, source="big.yaml"), "- " * 120 + "a"


@pytest.mark.parametrize(
    ("name", "build"),
    [
        ("VOXELS", a_volume),
        ("VOXELS", frames),
        ("VOXELS", slices),
        ("PIXELS", a_picture),
        ("CELLS", a_table),
        ("FILE_BYTES", a_document),
        ("NESTING", nested),
        ("NESTING", nested_yaml),
    ],
)
def test_a_limit_is_exact_and_is_read_when_used(name, build, tmp_path, monkeypatch):
    read, source = build(tmp_path)
    monkeypatch.setenv(f"COHORTGATE_MAX_{name}", "120")
    read(source)
    monkeypatch.setenv(f"COHORTGATE_MAX_{name}", "119")
    with pytest.raises(InputError, match=f"big.*limit of 119 .*COHORTGATE_MAX_{name}"):
        read(source)


@pytest.mark.parametrize("given", ["0", "-1", "2GB", "1e9", "9" * 30])
def test_a_limit_that_is_no_whole_number_is_refused(given, tmp_path, monkeypatch):
    read, path = a_document(tmp_path)
    monkeypatch.setenv("COHORTGATE_MAX_FILE_BYTES", given)
    with pytest.raises(InputError, match=r"COHORTGATE_MAX_FILE_BYTES is .* whole number"):
        read(path)


def test_aliases_cannot_multiply_one_long_text():
    with pytest.raises(InputError, match="COHORTGATE_MAX_ALIASED"):
        parse_yaml(f"a: &a {'x' * 10_000}\nb: [{'*a, ' * 200}]", source="big.yaml")


def test_an_agents_masks_are_measured_unpacked(tmp_path, monkeypatch):
    handle = save_masks(tmp_path, {"Heart": np.ones((500, 500), bool)})
    assert load_masks(tmp_path, handle)["Heart"].all()
    monkeypatch.setenv("COHORTGATE_MAX_FILE_BYTES", "100000")
    with pytest.raises(ToolError, match=r"npz: it unpacks to.*COHORTGATE_MAX_FILE_BYTES"):
        load_masks(tmp_path, handle)


def test_a_count_too_long_for_python_is_bad_input(tmp_path):
    (tmp_path / "big.txt").write_text(f"a.jpg\n0\nb.jpg\n{'9' * 5000}\n")
    with pytest.raises(InputError, match=r"big\.txt.*number of faces"):
        cohortgate.score("boxes", "big.txt", "big.txt")


def test_half_a_character_is_kept_as_its_escape(tmp_path):
    text = r'{"a\ud800": ["\ud83d\ude00\udc00"]}'
    (tmp_path / "a.json").write_text(text)
    assert read_json(tmp_path / "a.json") == {r"a\ud800": ["😀" r"\udc00"]}
