"""A marker in identity tags, a patient block and a key must be found in the inputs, and nowhere else."""

import json
import logging
import shutil
import tempfile
import warnings
from pathlib import Path

import numpy as np
import pydicom
import pytest
from PIL import Image

from cohortgate.models.agent import film_reports
from tests import dicom_scenes
from tests.llm_servers import PROVIDERS, HttpError, LlmServer, Raw, ToolCalls, in_turn
from tests.privacy.search import files_with, holds
from tests.projects import RUN, Project
from tests.tasks.findings.scenes import random_cases, write_manifest
from tests.tasks.segmentation.scenes import block
from tests.tasks.vlm.scenes import task, write_tasks

pytestmark = pytest.mark.slow
MARKER = "Zabriskie"
KEY = f"made-up-{MARKER}-0123456789"
IDENTITY = (
    "PatientName PatientID OtherPatientNames PatientAddress PatientComments AccessionNumber StudyID "
    "InstitutionName ReferringPhysicianName OperatorsName PatientBirthDate"
)


def mark(path):
    """Some values break their tag's rules, as real ones do, and pydicom quotes those in its warnings."""
    dataset = pydicom.dcmread(path)
    with warnings.catch_warnings(action="ignore"), pydicom.config.disable_value_validation():
        dataset.update(dict.fromkeys(IDENTITY.split(), MARKER) | {"PatientID": MARKER * 9})
        dataset.OtherPatientIDsSequence = [dicom_scenes.dataset(PatientID=MARKER * 9)]
        dataset.private_block(0x0011, "Hospital", create=True).add_new(1, "LO", MARKER)
        dataset.save_as(path)


def write_film(path, pixels):
    dataset = dicom_scenes.dataset(SOPClassUID=pydicom.uid.ComputedRadiographyImageStorage, Modality="CR")
    dataset.set_pixel_data(np.asarray(pixels), "MONOCHROME2", 8)
    path.parent.mkdir(parents=True, exist_ok=True)
    dataset.save_as(path, enforce_file_format=True)
    mark(path)


def damaged(path):
    """Makes the file, in turn, broken in ways that put the marker where a reader may stumble on it."""
    whole = path.read_bytes()
    name, identifier = b"\x10\x00\x10\x00PN", b"\x10\x00\x20\x00LO"
    for content in (
        whole[: whole.index(MARKER.encode()) + len(MARKER)],
        whole[:-9],
        whole.replace(name, name[:4] + b"DS"),
        whole.replace(identifier, identifier[:4] + b"FD"),
        whole.replace(identifier, identifier[:4] + b"??"),
        whole[132:],
    ):
        path.write_bytes(content)
        yield
    path.write_bytes(whole)


@pytest.fixture
def inputs(tmp_path_factory):
    return tmp_path_factory.mktemp("inputs")


@pytest.fixture
def project(tmp_path, monkeypatch, empty_store):
    """The home, cache and temporary folders lie beside it, to be searched with it."""
    project = Project.create(tmp_path / "project")
    for variable in ("HOME", "XDG_CACHE_HOME", "TMPDIR", "DVC_SITE_CACHE_DIR", "COHORTGATE_CACHE"):
        (tmp_path / variable).mkdir()
        monkeypatch.setenv(variable, str(tmp_path / variable))
    monkeypatch.setattr(tempfile, "tempdir", None)
    monkeypatch.chdir(project.root)
    shutil.copy(empty_store, project.root)
    return project


@pytest.fixture
def run(project, inputs, cli, caplog, recwarn, monkeypatch):
    """Runs a command and searches all that it says. When the test ends, every file is searched."""

    def searched(*words, codes=(0,)):
        # Hydra leaves a handler on the stream of an earlier command.
        monkeypatch.setattr(logging.root, "handlers", [caplog.handler])
        caplog.clear()
        recwarn.clear()
        with caplog.at_level(logging.DEBUG):
            done = cli(*words)
        said = "\n".join([done.out, done.err, caplog.text, *(str(warning.message) for warning in recwarn)])
        assert done.code in codes, said
        assert not holds(MARKER, said.encode()), [line for line in said.splitlines() if MARKER in line]
        return done

    yield searched
    assert files_with(MARKER, inputs)
    assert files_with(MARKER, project.root.parent) == []


def configure(project, task, dataset, model, **options):
    project.write("conf/dataset/marked.yaml", json.dumps(dataset, default=str))
    project.write("conf/model/marked.yaml", json.dumps(model, default=str))
    names = dict.fromkeys(("dataset", "model", "baseline"), "marked")
    project.write(
        "params.yaml", {"runs": {"ours": RUN | names | {"task": task, "eval": options, "rules": None}}}
    )


def test_segmentation_of_dicom_through_dvc_and_mlflow(project, inputs, run):
    series = dicom_scenes.write_series(inputs / "scans/a")
    liver = block(dicom_scenes.SHAPE, (1, 6), (2, 9), (1, 3))
    outlines = {"liver": [(z, dicom_scenes.around((2, 7), (2, 9))) for z in (1, 2)]}
    seg = dicom_scenes.write_seg(inputs / "segs/a.dcm", series, {"liver": liver})
    struct = dicom_scenes.write_rtstruct(inputs / "structs/a.dcm", series, outlines)
    scans = list(inputs.glob("scans/a/*"))
    for path in (seg, struct, *scans):
        mark(path)
    images = f"{inputs}/scans/{{case}}"
    configure(
        project,
        "segmentation",
        {"reference": seg.parent},
        {"predictions": struct.parent},
        images=images,
        overlays=1,
    )
    assert not holds(MARKER, project.warm_shell("dvc repro").encode())
    assert any(b"data:image/png" in page.read_bytes() for page in project.root.glob("mlruns/**/report.html"))
    assert list(project.root.glob(".dvc/cache/files/md5/*/*"))
    run("report")

    score = ["score", "segmentation", seg.parent, struct.parent, f"images='{images}'", "overlays=1"]
    codes = [
        run(*score, "--out", f"out/{kind}-{number}", codes=(0, 2)).code
        for kind, path in enumerate((seg, struct, scans[0]))
        for number, _ in enumerate(damaged(path))
    ]
    assert set(codes) == {0, 2}


def test_a_vlm_benchmark_whose_provider_echoes_the_key(project, inputs, run, monkeypatch):
    monkeypatch.setenv("OUR_KEY", KEY)
    tasks, corpus = write_tasks(inputs / "tasks", task("T-1", image_ref="a.dcm")), inputs / "corpus"
    write_film(corpus / "images/a.dcm", Image.linear_gradient("L"))
    source = {"source": "atlas", "license": "CC-BY-4.0", "license_tier": "commercial_safe"}
    (corpus / "image_sources.yaml").write_text(json.dumps({"images": {"a.dcm": source}}))
    assert "PatientName" in run("corpus", "validate", tasks, corpus).out
    run("corpus", "render", tasks, corpus, "--out", "rendered")
    for number, _ in enumerate(damaged(corpus / "images/a.dcm")):
        run("corpus", "validate", tasks, corpus, codes=(0, 2))
        run("corpus", "render", tasks, corpus, "--out", f"rendered-{number}", codes=(0, 2))

    echoes = [f"A left pneumothorax, {KEY}", HttpError(500, KEY), Raw(f"<p>{KEY}"), Raw({KEY: KEY})]
    ask = ["vlm", "run", "matrix.yaml", "--corpus", corpus, "--out"]
    with LlmServer() as server:
        for provider in PROVIDERS:
            model = server.settings(provider, api_key_env="OUR_KEY", max_retries=0)
            matrix = {"tasks_dir": tasks, "models": [{"name": provider} | model]}
            project.write("matrix.yaml", json.dumps(matrix | {"n_trials": len(echoes)}, default=str))
            server.script = HttpError(401, f"Incorrect API key: {KEY}")
            assert "rejected" in run(*ask, f"refused-{provider}", codes=(2,)).err
            server.script = in_turn(*echoes)
            run(*ask, provider, codes=(0, 3))
        server.script = echoes[0]
        configure(
            project,
            "vlm",
            {"reference": tasks, "images": corpus},
            {"_target_": "cohortgate.models.vlm.predict"} | model,
        )
        run("run", "ours")
    assert list(project.root.glob("outputs/.cache/llm/**/*.json"))
    assert list(project.root.glob("mlruns/**/transcripts.jsonl"))
    for request in server.requests:
        assert KEY in str(request.headers)
        assert request.images
        assert not holds(MARKER, json.dumps(request.body).encode())


def test_reports_with_a_patient_block(project, inputs, run):
    manifest = write_manifest(inputs, random_cases(0, size=4))
    configure(project, "findings", {"reference": manifest}, {"predictions": None})
    run("run", "ours")
    run("evaluate", manifest)
    run("evaluate", manifest, "--baseline", "evaluation.json", "--output", "again.json")
    patient = json.dumps({"name": MARKER, MARKER: 1})
    for broken in (
        f'{{"patient": {patient}}}',
        f'{{"patient": {patient}, "findings": {patient}}}',
        f'{{"findings": [{{"patient": {patient}}}]}}',
        f'{{"findings": [{{"name": {patient}, "status": "torn"}}]}}',
        f'[{{"patient": {patient}}}]',
        f'{{"patient": {{"name": "{MARKER}',
        f'{{"patient": {{"name": {MARKER}}}}}',
        f'{{"patient": {{"{MARKER}": 1, "{MARKER}": 2}}, "findings": 1}}',
    ):
        (inputs / "reports/0.json").write_text(broken)
        run("evaluate", manifest, "--output", "broken.json", codes=(2,))
        run("score", "findings", manifest, "--out", "broken", codes=(2,))


def test_an_agent_on_dicom_films(project, inputs, run, monkeypatch):
    monkeypatch.setenv("OUR_KEY", KEY)
    film_reports.build(inputs)
    for picture in list(inputs.glob("images/*.png")):
        write_film(picture.with_suffix(".dcm"), Image.open(picture))
        picture.unlink()
    (inputs / "reports.csv").write_text((inputs / "reports.csv").read_text().replace(".png", ".dcm"))
    corpus, tools = ["--corpus", inputs], ("classify_xray", "segment_lungs")
    run("agent", "gold", "--per-category", 1, "--out", "gold.jsonl", *corpus)
    planner = Path("conf/model/planner.yaml").read_text()

    calls = ToolCalls(
        *((tool, {"image_id": "SYN-0001"}) for tool in tools), ("search_reports", {"query": KEY})
    )
    with LlmServer(lambda request: f"It is normal. {KEY}" if request.results else calls) as server:
        configure(project, "agent", {"reference": "gold.jsonl", "images": inputs}, {})
        llm = json.dumps(server.settings(api_key_env="OUR_KEY", max_retries=0))
        project.write("conf/model/marked.yaml", f"{planner}llm: {llm}\n")
        run("run", "ours", "baseline=planner")
        assert any("scores" in json.dumps(request.results) for request in server.requests)
        assert not any(holds(MARKER, json.dumps(request.body).encode()) for request in server.requests)
        server.script = HttpError(500, KEY)
        ask = ["agent", "ask", "Is SYN-0002 normal?", "--config", "conf/model/marked.yaml", *corpus]
        run(*ask, "--trace", "trace.jsonl", codes=(3,))
    assert project.mlflow.search_traces(locations=[project.logged()[0].info.experiment_id])
    for _ in damaged(inputs / "images/SYN-0001.dcm"):
        for tool in tools:
            run("agent", "tool", tool, "image_id=SYN-0001", *corpus, codes=(0, 1, 2))
