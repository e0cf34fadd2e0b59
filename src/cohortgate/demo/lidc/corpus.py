"""Write the demo's corpora. Label maps and findings are of the nodules that all four readers outlined."""

from pathlib import Path

from cohortgate.demo.lidc.boxes import write_box_tables
from cohortgate.demo.lidc.database import find_database, read_scans
from cohortgate.demo.lidc.diameters import write_diameter_tables
from cohortgate.demo.lidc.findings import write_label_tables
from cohortgate.demo.lidc.malignancy import write_malignancy_tables
from cohortgate.demo.lidc.nodules import READERS_PER_SCAN, group_nodules
from cohortgate.demo.lidc.segmentation import make_case, write_label_maps
from cohortgate.execution.progress import track
from cohortgate.formats.storage.ownership import check_ours, opens_with

MARKER, HEADINGS = "cohort.csv", "case,patient,size,slice_thickness,contrast\nLIDC"


def build(out: Path) -> None:
    """Write `cohort.csv`, the label maps in `reference/` and `reader/`, and the other corpora."""
    check_ours(out / MARKER, lambda path: opens_with(path, HEADINGS))
    scans = [scan for scan in read_scans(find_database()) if scan.outlines]
    by_scan = [group_nodules(scan) for scan in track(scans, "Grouping outlines into nodules")]
    nodules = [nodule for own in by_scan for nodule in own if nodule.readers == READERS_PER_SCAN]
    cases = list(map(make_case, nodules))
    write_label_maps(cases, out)
    write_diameter_tables(cases, out)
    write_label_tables(nodules, out / "findings")
    write_malignancy_tables(nodules, out)
    write_box_tables(by_scan, out / "boxes")
