"""The names that users' programs and configs hold. A line may be added here, and none removed."""

import pkgutil
import re
from pathlib import Path

import pytest
import typer

from cohortgate.cli import app

ROOT = Path(__file__).parents[2]
RELEASED = {
    "": "score compare check compare_readers Result Comparison Verdict Agreement InputError "
    "NothingScoredError rank Leaderboard",
    "plugin": "Cohort InputError Measurement Metric Options Request Role Task digest read_table unique_ids "
    "check_task Estimator FunctionOfCases FunctionOfRatios Sample "
    "CaseView Fact Film Shape Side ViewRequest Volume "
    "ByCase Executor CacheRecipe CaseInputs CaseFile find_case_files "
    "Labeller CaseRows cohort_in csv_bytes read_text "
    "Grid LabelMap on_grid read_label_map read_structures read_rgb render "
    "Casebook Entry Excerpt Gallery HeatMap LinePlot MarkedCell MarkedPoint Picture Series",
    "core.figures": "LinePlot Series MarkedPoint HeatMap MarkedCell Gallery Picture",
    "api": "score compare Result Comparison Verdict",
    "api.agreement": "compare_readers Agreement",
    "evaluation": "evaluate_manifest",
    "training": "DiceCounts History",
    "datasets.lidc": "build",
    "cli": "main",
    "models.agent.tool": "Tool",
    "models.agent.loop": "llm_agent",
    "models.agent.runner": "predict",
    "models.agent.imaging.phantom": "Classifier Segmenter",
    "models.detector": "predict",
    "models.half_grid": "predict",
    "models.retrieval": "predict",
    "models.segmentation": "predict stitch",
    "models.unet": "UNet",
    "models.vlm": "predict blind lookalike",
}
COMMANDS = dict(line.split(":") for line in Path(__file__).with_name("commands.txt").read_text().splitlines())


@pytest.mark.parametrize("module", RELEASED)
def test_a_released_name_can_be_imported(module):
    for name in RELEASED[module].split():
        assert callable(pkgutil.resolve_name(f"cohortgate.{module}".rstrip(".") + f":{name}"))


def test_every_name_that_the_docs_and_configs_show_can_be_imported():
    files = [ROOT / "README.md", *ROOT.glob("docs/**/*.md"), *ROOT.glob("conf/**/*.yaml")]
    shown = {name for file in files for name in re.findall(r"\bcohortgate(?:\.\w+)+", file.read_text())}
    no_python = {"cohortgate.estimators", "cohortgate.txt", "cohortgate.yml"}
    assert len([pkgutil.resolve_name(name) for name in shown - no_python]) > 20


@pytest.mark.parametrize("words", COMMANDS)
def test_a_released_command_keeps_its_flags(words):
    command = typer.main.get_command(app)
    for word in words.split():
        command = command.commands[word]
    flags = {flag for parameter in command.params for flag in [*parameter.opts, *parameter.secondary_opts]}
    assert flags >= set(COMMANDS[words].split())
