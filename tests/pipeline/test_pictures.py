"""A run's report draws its broken cases when params.yaml asks."""

import numpy as np

from tests.projects import CASES, rod
from tests.volumes import write_label_map


def test_a_run_draws_its_broken_cases_on_the_datasets_images(project, cli):
    for case in CASES[:12]:  # Only site B breaks, and it has no scans.
        write_label_map(project.root / f"data/scans/{case}.nii", rod(20) * np.uint8(90))
    dataset = {"reference": "data/labels", "cohort": "data/cohort.csv", "images": "data/scans"}
    project.write("conf/dataset/ours.yaml", dataset)
    project.set_run(pictures=2)
    cli("run", "ours")
    (report,) = project.root.glob("outputs/ours/*/comparison/report.html")
    page = report.read_text()
    assert (page.count("data:image/png"), page.count("data/scans has no scan named for")) == (4, 2)
