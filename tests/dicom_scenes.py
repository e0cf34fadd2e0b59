"""Builders of a CT series, and of SEG and RTSTRUCT on it. Arrays are by column, row and slice."""

from contextlib import contextmanager

import highdicom as hd
import numpy as np
from nibabel.affines import apply_affine, from_matvec
from pydicom import Dataset, dcmread
from pydicom.dataset import FileMetaDataset
from pydicom.sr.codedict import codes
from pydicom.uid import CTImageStorage, ExplicitVRLittleEndian, RTStructureSetStorage, generate_uid

SECRET = "Zabriskie^Quintessa"
SHAPE = (13, 11, 6)
LPS = from_matvec(np.diag([0.8, 0.6, 2.5]), (-20, 7, 100))
RAS = np.diag([-1, -1, 1, 1]) @ LPS


def dataset(**tags):
    made = Dataset()
    made.update(tags)
    return made


def saved(path, sop_class, **tags):
    made = dataset(
        SOPClassUID=sop_class, SOPInstanceUID=generate_uid(), PatientName=SECRET, PatientID="1", **tags
    )
    made.file_meta = FileMetaDataset(dataset(TransferSyntaxUID=ExplicitVRLittleEndian))
    path.parent.mkdir(parents=True, exist_ok=True)
    made.save_as(path, enforce_file_format=True)
    return made


def write_series(folder, values=None, affine=LPS, heights=None):
    """`heights` places the slices, in voxels, if they are not evenly spaced."""
    values = np.zeros(SHAPE) if values is None else values
    steps = np.linalg.norm(affine[:3, :3], axis=0)
    blanks = "PatientBirthDate PatientSex AccessionNumber StudyID StudyDate StudyTime ReferringPhysicianName"
    shared = dict.fromkeys(blanks.split(), "") | {
        **{f"{kind}UID": generate_uid() for kind in ("StudyInstance", "SeriesInstance", "FrameOfReference")},
        "Modality": "CT",
        "Columns": values.shape[0],
        "Rows": values.shape[1],
        "PixelSpacing": steps[1::-1].round(6).tolist(),
        "SliceThickness": round(steps[2], 6),
        "ImageOrientationPatient": (affine[:3, :2] / steps[:2]).T.ravel().round(8).tolist(),
        "SamplesPerPixel": 1,
        "PhotometricInterpretation": "MONOCHROME2",
        "BitsAllocated": 16,
        "BitsStored": 16,
        "HighBit": 15,
        "PixelRepresentation": 1,
    }
    return [
        saved(
            folder / f"IM{(z * 5) % values.shape[2]}-{z}",
            CTImageStorage,
            ImagePositionPatient=apply_affine(affine, (0, 0, heights[z] if heights else z)).round(6).tolist(),
            PixelData=values[:, :, z].T.astype("<i2").tobytes(),
            **shared,
        )
        for z in range(values.shape[2])
    ]


def write_seg(path, series, masks, kind="BINARY", **options):
    """`masks` is by name. highdicom leaves out empty frames."""
    tissue = {"segmented_property_category": codes.SCT.Tissue, "segmented_property_type": codes.SCT.Tissue}
    descriptions = [
        hd.seg.SegmentDescription(number, name, algorithm_type="MANUAL", **tissue)
        for number, name in enumerate(masks, 1)
    ]
    device = dict.fromkeys(
        ("manufacturer", "manufacturer_model_name", "software_versions", "device_serial_number"), "-"
    )
    pixels = np.stack([mask.T for mask in masks.values()], axis=-1)
    made = hd.seg.Segmentation(
        series, pixels, kind, descriptions, generate_uid(), 1, generate_uid(), 1, **device, **options
    )
    path.parent.mkdir(parents=True, exist_ok=True)
    made.save_as(path)
    return path


def write_rtstruct(path, series, outlines, affine=LPS):
    """`outlines` gives each name's contours, as a slice and the corners in voxels."""

    def contour(z, corners):
        points = apply_affine(affine, [(*corner, z) for corner in corners])
        kind = "CLOSED_PLANAR" if len(corners) > 1 else "POINT"
        return dataset(
            ContourGeometricType=kind,
            NumberOfContourPoints=len(points),
            ContourData=points.round(5).ravel().tolist(),
        )

    frame = series[0].FrameOfReferenceUID
    numbered = list(enumerate(outlines.items(), start=1))
    saved(
        path,
        RTStructureSetStorage,
        Modality="RTSTRUCT",
        StructureSetROISequence=[
            dataset(ROINumber=n, ROIName=name, ReferencedFrameOfReferenceUID=frame)
            for n, (name, _) in numbered
        ],
        ROIContourSequence=[
            dataset(ReferencedROINumber=n, ContourSequence=[contour(*c) for c in own])
            for n, (_, own) in numbered
        ],
    )
    return path


@contextmanager
def edited(path):
    found = dcmread(path)
    yield found
    found.save_as(path)


def around(x, y):
    """The outline of the voxels from `x[0]` and `y[0]` up to `x[1]` and `y[1]`."""
    return np.array([(x[0], y[0]), (x[1], y[0]), (x[1], y[1]), (x[0], y[1])]) - 0.5
