"""A user's own film, and precomputed results, through the agent's commands."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pydicom
import pytest
import torch
from PIL import Image

from cohortgate.models.agent.film_reports import build
from cohortgate.models.agent.imaging.chest_films import draw_film
from tests.llm_servers import LlmServer, ToolCalls, in_turn
from tests.models.agent.imaging.scenes import CLASSIFIER, SEGMENTER, Brightness
from tests.tasks.agent.scenes import case, write_lines

NAME = "Zebedee"
RATIO = "What is the cardiothoracic ratio of SYN-0002?"
BRIGHTNESS = {"factory": f"{Brightness.__module__}.Brightness"}
WITHOUT_TORCH = """
import sys
from pathlib import Path
sys.modules["torch"] = None
from cohortgate.cli import main
from cohortgate.cli.streamlit_app.page import SharedAgent
from cohortgate.pipeline.runs.agents import read_bench

for words in (["ask", sys.argv[1], "--trace", "trace.jsonl"], ["run", "gold.jsonl", "--out", "run"]):
    sys.argv[1:] = ["agent", *words, "--config", "agent.yaml"]
    try:
        assert not main()
    except SystemExit as stop:
        assert not stop.code
shown = SharedAgent(read_bench(Path("agent.yaml"), Path("app"))).segmented("SYN-0002")
assert shown["precomputed"]
Path("app", shown["overlay"]).rename("served.png")
"""


def configure(**settings):
    Path("agent.yaml").write_text(json.dumps({"classifier": CLASSIFIER, "segmenter": SEGMENTER} | settings))


@pytest.fixture
def agent(tmp_path, monkeypatch, cli):
    monkeypatch.chdir(tmp_path)
    configure()
    return lambda *words: cli("agent", *words, "--config", "agent.yaml")


@pytest.fixture
def corpus(agent):
    """Three cases, of which the last has lost its film."""
    build(folder := Path("data/agent"))
    (folder / "reports.csv").write_text("".join((folder / "reports.csv").read_text().splitlines(True)[:4]))
    (folder / "images/SYN-0003.png").unlink()
    return folder


def results(trace):
    events = map(json.loads, Path(trace).read_text().splitlines())
    return [event["result"] for event in events if event["event"] == "tool_call"]


def own_film(suffix, ctr=0.6):
    path, film = Path(f"{NAME} Smith{suffix}"), draw_film(0, ctr)
    if suffix in (".png", ".jpg"):
        film.save(path, quality=100)
        return path
    dataset = pydicom.Dataset()
    dataset.SOPClassUID = pydicom.uid.ComputedRadiographyImageStorage
    dataset.set_pixel_data(np.asarray(film), "MONOCHROME2", 8)
    dataset.update({"Modality": "CR", "PatientName": NAME, "PatientID": NAME})
    dataset.save_as(path, enforce_file_format=True)
    return path


@pytest.mark.parametrize("suffix", [".png", ".jpg", ".dcm", ""])
def test_an_own_film_is_measured_with_no_corpus_and_no_name(agent, suffix):
    done = agent("ask", "What is the CTR?", "--image", own_film(suffix), "--trace", "trace.jsonl")
    assert done.code == 0, done.err
    assert results("trace.jsonl")[1]["ctr"] == pytest.approx(0.6, abs=0.005)
    for path in [Path("trace.jsonl"), *Path("outputs").glob(".agent/*/*")]:
        assert NAME.encode() not in str(path).encode() + path.read_bytes()
    assert NAME not in done.out
    assert done.err.count(NAME) == done.err.count(f" is {NAME} Smith{suffix}\n") == 1


def test_a_path_that_the_user_types_is_that_film_and_never_a_case_of_the_same_name(agent, corpus):
    draw_film(0, 0.75).save("SYN-0002.png")
    for path in ("SYN-0002.png", "./SYN-0002.png", f'"{own_film(".dcm", 0.75)}"'):
        assert agent("ask", f"What's the CTR of {path}?", "--trace", "trace.jsonl").code == 0
        assert results("trace.jsonl")[1]["ctr"] == pytest.approx(0.75, abs=0.005)
    ways = [("--image", "SYN-0002.png"), ("image_id=SYN-0002.png",), ("image_path=SYN-0002.png",)]
    (printed,) = {agent("tool", "classify_xray", *way).out for way in ways}
    assert json.loads(printed)["image_id"].startswith("FILM-")


def test_a_language_model_opens_only_the_film_that_it_was_given(agent):
    given, other = own_film(".dcm"), own_film(".png")
    with LlmServer() as llm:
        llm.script = in_turn(ToolCalls(("classify_xray", {"image_id": str(other.resolve())})), "I cannot.")
        configure(llm=llm.settings(), cache=False)
        assert agent("ask", f'Classify "{given}"', "--trace", "trace.jsonl").code == 0
    assert "There is no image" in results("trace.jsonl")[0]["error"]
    assert "FILM-" in str(llm.requests[0])
    assert NAME not in str(llm.requests[0])


def test_an_own_film_that_cannot_serve_is_refused_before_the_agent_runs(agent):
    Path("notes.png").write_text("no image")
    Image.new("L", (9, 9)).save("blank.png")
    for name, cause in (
        ("lost.png", "is no file"),
        ("notes.png", "cannot be read"),
        ("blank.png", "is blank"),
    ):
        done = agent("ask", "What is the CTR?", "--image", name)
        assert (done.code, name in done.err, cause in done.err) == (2, True, True)
    film = own_film(".png")
    assert agent("ask", "What is the CTR?", "--image", film, "--trace", film).code == 2


@pytest.mark.realdata
def test_real_films_are_scored_as_their_pixels_say(agent, real_data):
    configure(classifier=BRIGHTNESS)
    folder = real_data / "agent"
    for path in [*(folder / "nih_samples").iterdir(), min((folder / "wingspan/png").iterdir())]:
        pixels = pydicom.dcmread(path).pixel_array if path.suffix == ".dcm" else Image.open(path).convert("L")
        result = json.loads(agent("tool", "classify_xray", "--image", path).out)
        padded = np.sum(pixels) / 255 / max(np.shape(pixels)) ** 2
        assert result["scores"]["Bright"] == pytest.approx(padded, abs=0.01)


def test_precomputed_results_are_the_real_ones_and_need_no_torch(agent, corpus):
    agent("ask", RATIO, "--trace", "live.jsonl")
    scores = json.loads(agent("tool", "classify_xray", "image_id=SYN-0001").out)
    overlay = next(Path("outputs/.agent/overlays").iterdir()).read_bytes()
    shutil.rmtree("outputs")
    configure(precomputed="saved")
    assert "agent precompute" in agent("ask", RATIO).err
    done = agent("precompute", "--out", "saved")
    assert (done.code, "2 of 3 films" in done.out, "refused SYN-0003" in done.out) == (0, True, True)

    write_lines(Path("gold.jsonl"), [case(question="Does SYN-0001 show an effusion?")])
    subprocess.run([sys.executable, "-c", WITHOUT_TORCH, RATIO], check=True)
    assert results("trace.jsonl") == [own | {"precomputed": True} for own in results("live.jsonl")]
    assert results(next(Path("run/traces").iterdir())) == [scores | {"precomputed": True}]
    assert Path("served.png").read_bytes() == overlay


def test_a_stale_result_is_never_served(agent, corpus):
    def outcome(image_id="SYN-0001"):
        done = agent("tool", "classify_xray", f"image_id={image_id}")
        return json.loads(done.out)["scores"] if done.code == 0 else " ".join(done.err.split())

    network = BRIGHTNESS | {"weights": "w.pt"}
    torch.save({"gain": torch.tensor(1.0)}, "w.pt")
    configure(classifier=network, precomputed="saved")
    agent("precompute", "--out", "saved")
    first, second = outcome(), outcome("SYN-0002")
    assert first["Bright"] != second["Bright"]
    assert "not in the corpus" in outcome("SYN-0003")

    torch.save({"gain": torch.tensor(0.5)}, "w.pt")
    assert "weights have changed" in outcome()
    Path("w.pt").unlink()
    configure(classifier=network | {"device": "cpu"}, precomputed="saved")
    assert outcome() == first
    shutil.copy(corpus / "images/SYN-0002.png", corpus / "images/SYN-0001.png")
    assert outcome() == second
    draw_film(9, 0.7).save(corpus / "images/SYN-0001.png")
    assert "was not precomputed" in outcome()
    for path in Path("saved/classifier").iterdir():
        path.write_text("{")
    assert "damaged" in outcome("SYN-0002")
    configure(classifier=network | {"size": 64}, precomputed="saved")
    assert "was not precomputed" in outcome("SYN-0002")
    assert "No ratio was precomputed" in agent("tool", "compute_ctr", "mask_handle=mask_0").err


def test_a_network_that_serves_no_film_fails_the_command(agent, corpus):
    configure(classifier={"factory": "torch.nn.Absent"})
    done = agent("precompute", "--out", "saved")
    assert (done.code, "cannot be built" in done.err) == (3, True)
