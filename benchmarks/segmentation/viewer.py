"""Time how long the viewer takes to open a 512x512x300 CT with three masks, and to serve its slices.

The CT is noise around each organ's own grey, which inflates as slowly as a real one. The time runs from the
request for a case that was never opened until its three first slices are ready, and includes no browser.
"""

import time
from pathlib import Path
from statistics import median

import nibabel as nib
import numpy as np
from starlette.applications import Starlette
from starlette.testclient import TestClient

import cohortgate
from benchmarks.segmentation import CASE_FOLDER
from benchmarks.segmentation.cases import Phantom
from cohortgate.results.viewing import case_viewer, view_request
from cohortgate.review.volumes import routes

SHAPE, SPACING = (512, 512, 300), (0.8, 0.8, 1.25)
FOLDER = Path(CASE_FOLDER) / "viewer"
SIDES = ("baseline", "candidate")
REPEATS = 5


def write_case() -> None:
    affine = np.diag([*SPACING, 1])
    for seed, name in enumerate(("reference", *SIDES)):
        phantom = Phantom.blank(SHAPE, SPACING, seed)
        phantom.organ(1, (205, 205, 190), (130, 100, 140), 0.04)
        phantom.organ(2, (90, 310, 100), 6 + seed, 0.1)
        nib.save(nib.Nifti1Image(phantom.labels, affine), FOLDER / f"{name}.nii.gz")
    noise = np.random.default_rng(0).standard_normal(SHAPE[::-1], np.float32).T * 25
    scan = (np.array([-950, 60, 200], np.int16)[phantom.labels] + noise).astype(np.int16)
    nib.save(nib.Nifti1Image(scan, affine), FOLDER / "scan.nii.gz")


def main() -> None:
    if not (FOLDER / "scan.nii.gz").exists():
        FOLDER.mkdir(parents=True, exist_ok=True)
        write_case()
    results = {
        side: cohortgate.score("segmentation", FOLDER / "reference.nii.gz", FOLDER / f"{side}.nii.gz")
        for side in SIDES
    }
    request, opened = view_request(results, images=str(FOLDER / "scan.nii.gz")), {}
    client = TestClient(Starlette(routes=routes(lambda _: opened["volume"])))
    for metric, what in {
        "dice/1": "an organ of 7.6 L",
        "hd95/1": "its distance",
        "dice/2": "a lesion",
    }.items():
        times = []
        for _ in range(REPEATS):
            wall, cpu = time.perf_counter(), time.process_time()
            show = case_viewer(request)
            assert show
            opened["volume"] = show("reference", metric, True).volume
            for axis, index in enumerate(client.get("/api/volume").json()["focus"]):
                client.get(f"/api/volume/{axis}/{index}").raise_for_status()
            times.append((time.perf_counter() - wall, time.process_time() - cpu))
        wall, cpu = map(median, zip(*times, strict=True))
        print(f"Opening {what}: {wall:.2f} s, with {cpu:.2f} s of CPU")
    for axis, plane in enumerate(("sagittal", "coronal", "axial")):
        start = time.perf_counter()
        for index in range(100, 200):
            client.get(f"/api/volume/{axis}/{index}").raise_for_status()
        print(f"One {plane} slice: {(time.perf_counter() - start) * 10:.1f} ms")


if __name__ == "__main__":
    main()
