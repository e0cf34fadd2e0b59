"""Against a stand-in for idc-index."""

import shutil
import sys
from types import SimpleNamespace

import pandas as pd
import pytest

from tests.dicom_scenes import write_series
from tests.formats.pictures import write_image
from tests.tasks.vlm.corpus.benchmarks import sha256, write_benchmark


@pytest.fixture
def idc(tmp_path, monkeypatch):
    write_series(tmp_path / "series")
    service = SimpleNamespace(files=sorted((tmp_path / "series").iterdir()), sends=slice(None))

    class IDCClient:
        index = pd.DataFrame({"SeriesInstanceUID": ["1.2.3"], "instanceCount": [6]})

        def download_from_selection(self, **options):
            assert (options["seriesInstanceUID"], options["dirTemplate"]) == ("1.2.3", None)
            if service.sends is None:
                raise Exception("no space")
            for path in service.files[service.sends]:
                shutil.copy(path, f"{options['downloadDir']}/{path.name}.dcm")

    monkeypatch.setitem(sys.modules, "idc_index", SimpleNamespace(IDCClient=IDCClient))
    return service


@pytest.fixture
def download(cli, tmp_path):
    def run(**entry):
        return cli(
            "corpus", "download", *write_benchmark(tmp_path, {"a.dcm": {"series_uid": "1.2.3"} | entry})
        )

    return run


def kept(tmp_path):
    [path] = (tmp_path / "corpus/images").iterdir()
    return path.read_bytes()


def test_the_middle_slice_is_kept_once_the_series_is_whole(idc, download, tmp_path):
    idc.sends = slice(4)
    assert "sent 4 of the series' 6 files" in download().out
    idc.sends = slice(4, None)
    assert "middle slice" in download().out
    assert kept(tmp_path) == (tmp_path / "series/IM3-3").read_bytes()


def test_without_positions_the_instance_number_orders_them(idc, download, tmp_path):
    for path, number in zip(idc.files, [4, 1, 2, 3, 5, 6], strict=True):
        write_image(path, [1, 2], InstanceNumber=number)
    assert download().code == 0
    assert kept(tmp_path) == idc.files[0].read_bytes()


def test_a_checksum_picks_the_image(idc, download, tmp_path):
    assert "no image of the series has its checksum" in download(sha256="a" * 64).out
    assert download(sha256=sha256(idc.files[1].read_bytes())).code == 0
    assert kept(tmp_path) == idc.files[1].read_bytes()


def test_failures_are_explained(idc, download, tmp_path, monkeypatch):
    assert "not a UID" in download(series_uid="../1").out
    assert "IDC has no series" in download(series_uid="1.2.4").out
    idc.sends = None
    assert "idc-index failed (no space)" in download().out
    monkeypatch.setitem(sys.modules, "idc_index", None)
    assert "cohortgate[idc]" in download().out
    (tmp_path / "corpus/images/.1.2.3.part/a.dcm").symlink_to(tmp_path / "outside")
    assert "holds a link" in download().out
