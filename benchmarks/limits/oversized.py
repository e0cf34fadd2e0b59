"""Small files that are, or claim to be, past a limit. Each builder returns the command that reads it."""

import io
import json
import struct
import zipfile
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import nibabel as nib
import numpy as np
import openpyxl
import pyarrow as pa
from PIL import Image
from pyarrow import parquet
from pydicom import Dataset, uid
from pydicom.dataset import FileMetaDataset

from cohortgate.formats.limits import ALIASED, CELLS, FILE_BYTES, NESTING, PIXELS, SURPLUS_BYTES, VOXELS

Builder = Callable[[], str]
_MEGABYTE = 1 << 20
_DEEP = 100_000
_LAUGHS = "a0: &a0 [ha]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}*a{n}]\n" for n in range(9))


class Oversized(NamedTuple):
    write: Builder
    """Into the working folder."""
    reason: str
    """What the refusal must say."""


FILES: dict[str, Oversized] = {}


def _refused(title: str, reason: str) -> Callable[[Builder], Builder]:
    def register(write: Builder) -> Builder:
        FILES[title] = Oversized(write, reason)
        return write

    return register


def _masks(name: str, content: bytes) -> str:
    Path(name).write_bytes(content)
    return f"score segmentation {name} {name} --out out"


def _table(name: str, content: bytes) -> str:
    Path(name).write_bytes(content)
    return f"score table {name} {name} --out out"


def _deflated_zeros(head: bytes) -> bytes:
    """A raw deflate stream: `head`, and then twice the limit in zeros."""
    packer = zlib.compressobj(wbits=-zlib.MAX_WBITS)
    start = packer.compress(head) + packer.flush(zlib.Z_FULL_FLUSH)
    block = packer.compress(bytes(_MEGABYTE)) + packer.flush(zlib.Z_FULL_FLUSH)
    return start + block * (2 * FILE_BYTES.most // _MEGABYTE) + packer.flush()


def _nifti(side: int) -> bytes:
    header: Any = nib.Nifti1Image(np.zeros((1, 1, 1), np.uint8), np.eye(4)).header
    header.set_data_shape((side, side, side))
    return bytes(header.binaryblock) + bytes(4)


@_refused("NIfTI that claims 10^12 voxels", VOXELS.variable)
def _vast_nifti() -> str:
    return _masks("big.nii", _nifti(10_000))


@_refused("NIfTI that claims 1500^3 voxels, and has none", "truncated")
def _empty_nifti() -> str:
    return _masks("big.nii.gz", zlib.compress(_nifti(1500), wbits=31))


@_refused("gzip bomb behind a small NIfTI", SURPLUS_BYTES.variable)
def _gzip_bomb() -> str:
    return _masks("big.nii.gz", b"\x1f\x8b\x08" + bytes(7) + _deflated_zeros(_nifti(4)))


def _nrrd(side: int) -> str:
    header = f"NRRD0004\ntype: uchar\ndimension: 3\nsizes: {side} {side} {side}\nencoding: gzip\n\n"
    return _masks("big.nrrd", header.encode() + zlib.compress(bytes(8), wbits=31))


_refused("NRRD that claims 10^12 voxels", VOXELS.variable)(lambda: _nrrd(10_000))
_refused("NRRD that claims 1500^3 voxels, and has 8", "truncated")(lambda: _nrrd(1500))


@_refused("MetaImage that claims 10^12 voxels", VOXELS.variable)
def _metaimage() -> str:
    header = b"NDims = 3\nDimSize = 10000 10000 10000\nElementType = MET_UCHAR\nElementDataFile = LOCAL\n"
    return _masks("big.mha", header)


def _picture(kind: str) -> bytes:
    """Pillow goes by the content, so each can be given as a `.png` mask."""
    Image.new("L", (123, 123)).save(saved := io.BytesIO(), kind)
    return saved.getvalue()


@_refused("PNG that claims 225 million pixels", PIXELS.variable)
def _png() -> str:
    data = _picture("PNG")
    chunk = b"IHDR" + struct.pack(">II", 15_000, 15_000) + data[24:29]
    return _masks("big.png", data[:12] + chunk + struct.pack(">I", zlib.crc32(chunk)) + data[33:])


@_refused("JPEG that claims 4 billion pixels", PIXELS.variable)
def _jpeg() -> str:
    return _masks("big.png", _picture("JPEG").replace(b"\0\x7b\0\x7b", b"\xfa\0\xfa\0"))


@_refused("TIFF that claims 10^12 pixels", PIXELS.variable)
def _tiff() -> str:
    return _masks("big.png", _picture("TIFF").replace(struct.pack("<I", 123), struct.pack("<I", 10**6)))


def _dataset(**tags: Any) -> Dataset:
    dataset = Dataset()
    for keyword, value in tags.items():
        setattr(dataset, keyword, value)
    return dataset


def _dicom(syntax: str, **tags: Any) -> bytes:
    dataset = _dataset(SOPClassUID=uid.SegmentationStorage, SOPInstanceUID="1.2", **tags)
    dataset.file_meta = FileMetaDataset(_dataset(TransferSyntaxUID=syntax))
    dataset.save_as(saved := io.BytesIO(), enforce_file_format=True)
    return saved.getvalue()


@_refused("Deflated DICOM bomb", FILE_BYTES.variable)
def _deflated_dicom() -> str:
    data = _dicom(uid.DeflatedExplicitVRLittleEndian)
    return _masks("big.dcm", data[: 144 + int.from_bytes(data[140:144], "little")] + _deflated_zeros(b""))


@_refused("DICOM SEG whose two frames lie 10^8 slices apart", VOXELS.variable)
def _seg() -> str:
    shared = _dataset(
        PlaneOrientationSequence=[_dataset(ImageOrientationPatient=[1, 0, 0, 0, 1, 0])],
        PixelMeasuresSequence=[_dataset(PixelSpacing=[1, 1], SpacingBetweenSlices=1)],
    )
    frames = [_dataset(PlanePositionSequence=[_dataset(ImagePositionPatient=[0, 0, z])]) for z in (0, 10**8)]
    tags = {"SharedFunctionalGroupsSequence": [shared], "PerFrameFunctionalGroupsSequence": frames}
    tags["SegmentSequence"] = [_dataset(SegmentNumber=1)]
    return _masks(
        "big.dcm", _dicom(uid.ExplicitVRLittleEndian, Rows=99, Columns=99, NumberOfFrames=2, **tags)
    )


def _workbook(change: Callable[[bytes], bytes], unpacked: int | None = None) -> str:
    book = openpyxl.Workbook()
    book.worksheets[0]["XFD1"] = 1
    book.save(saved := io.BytesIO())
    with zipfile.ZipFile(saved) as source, zipfile.ZipFile(changed := io.BytesIO(), "w") as archive:
        for name in source.namelist():
            archive.writestr(name, change(source.read(name)), zipfile.ZIP_DEFLATED)
        if unpacked:
            archive.getinfo("xl/worksheets/sheet1.xml").file_size = unpacked
    return _table("big.xlsx", changed.getvalue())


@_refused("Workbook that claims to unpack to 4 GB", FILE_BYTES.variable)
def _zip_bomb() -> str:
    return _workbook(bytes, 2 * FILE_BYTES.most)


@_refused("Workbook with 10,000 rows in the last column", CELLS.variable)
def _far_cells() -> str:
    rows = "".join(f'<row r="{row}"><c r="XFD{row}"><v>1</v></c></row>' for row in range(2, 10_001))
    return _workbook(lambda xml: xml.replace(b"</sheetData>", f"{rows}</sheetData>".encode()))


@_refused("Workbook with a cell merged over a million rows", CELLS.variable)
def _merged_cell() -> str:
    merged = b'</sheetData><mergeCells><mergeCell ref="XFD1:XFD1000000"/></mergeCells>'
    return _workbook(lambda xml: xml.replace(b"</sheetData>", merged))


def _parquet(column: Any) -> str:
    parquet.write_table(pa.table({"case": column}), saved := io.BytesIO(), store_schema=False)
    return _table("big.parquet", saved.getvalue())


@_refused("Parquet with 10^8 equal cells", CELLS.variable)
def _many_cells() -> str:
    return _parquet(pa.chunked_array([np.zeros(CELLS.most // 50, np.int32)] * 100))


@_refused("Parquet that repeats a long text to 10 GB", FILE_BYTES.variable)
def _long_texts() -> str:
    return _parquet(pa.DictionaryArray.from_arrays(np.zeros(100_000, np.int32), ["x" * 100_000]))


@_refused("CSV of 4 GB", FILE_BYTES.variable)
def _large_csv() -> str:
    command = _table("big.csv", b"")
    with Path("big.csv").open("wb") as file:
        file.truncate(2 * FILE_BYTES.most)
    return command


@_refused("CSV of 60 million empty cells", CELLS.variable)
def _wide_csv() -> str:
    return _table("big.csv", b"," * (CELLS.most * 6 // 5))


@_refused("JSON nested 100,000 deep", NESTING.variable)
def _deep_json() -> str:
    Path("big.json").write_text("[" * _DEEP + "]" * _DEEP)
    return "score findings big.json --out out"


@_refused("JSON Lines nested 100,000 deep", NESTING.variable)
def _deep_jsonl() -> str:
    Path("big.jsonl").write_text('{"a":' * _DEEP + "1" + "}" * _DEEP)
    return "score agent big.jsonl big.jsonl --out out"


def _task_file(text: str) -> str:
    Path("tasks").mkdir()
    Path("tasks/big.yaml").write_text(text)
    return "score vlm tasks saved.jsonl --out out"


_refused("YAML nested 100,000 deep", NESTING.variable)(lambda: _task_file("[" * _DEEP + "]" * _DEEP))
_refused("YAML whose aliases expand to 10^9 values", ALIASED.variable)(lambda: _task_file(_LAUGHS))


@_refused("The same in conf/, which Hydra reads", ALIASED.variable)
def _hydra_file() -> str:
    Path("params.yaml").write_text(
        json.dumps({"runs": {"a": {"task": "table", "dataset": "big", "model": "m"}}})
    )
    Path("conf/dataset").mkdir(parents=True)
    Path("conf/config.yaml").write_text("defaults: [dataset: big]")
    Path("conf/dataset/big.yaml").write_text(_LAUGHS)
    return "run a"


@_refused("An option nested 50,000 deep", NESTING.variable)
def _deep_option() -> str:
    return f"score table a.csv b.csv big={'[' * 50_000}{']' * 50_000} --out out"
