import pytest

from cohortgate.models.agent.bench import Bench
from cohortgate.models.agent.cases import Cases
from cohortgate.models.agent.episode import Episode
from cohortgate.models.agent.gold_builder import build_gold_set
from cohortgate.tasks.agent.checks import answer_faults
from cohortgate.tasks.agent.gold import GoldCase
from cohortgate.tasks.retrieval.reports import Report
from tests.cli.agent_scenes import DICOM_UID, awkward_corpus
from tests.projects import REPOSITORY

PICKED = "SYN-0006"


@pytest.fixture(scope="module")
def bench(tmp_path_factory):
    folder = tmp_path_factory.mktemp("planner")
    return Bench.read(
        REPOSITORY / "conf/model/planner.yaml", folder, corpus=awkward_corpus(folder / "corpus")
    )


@pytest.mark.parametrize(
    ("question", "asked_for"),
    [
        ("What does the patient's report say?", [PICKED]),
        ("Does the report mention a 15 mm nodule?", [PICKED]),
        ("Is the CTR above 0.5?", [PICKED]),
        ("Is there an effusion?", [PICKED]),
        (f"Quote the report of case {DICOM_UID}.", [DICOM_UID]),
        ("Does 1.2.156.99 show an effusion?", ["1.2.156.99"]),
        ("The report of case 1.2", ["1.2"]),
        ("Find the report for patient #9999", ["9999"]),
        ("Find reports for patient 9999", ["9999"]),
        ("Compare the ratios of cases 1, 2 and 3", ["1", "2", "3"]),
        ("Read me syn-0002.png's report, the one of case 2", ["syn-0002.png"]),
        ("Classify the X-ray in scan.png", ["scan.png"]),
        ("Find cases similar to SYN-0099", ["SYN-0099"]),
        ("Does 7 show an effusion?", []),
        ("Does A-20 show an effusion?", []),
        ("Does the report mention 2 nodules?", []),
        ("Does patient seven have an effusion?", []),
        ("The report for John Smith", []),
        ("The report for my neighbour", []),
        ("What does Smith's report say?", []),
        ("Show the report of the next patient", []),
        ("How many patients have an effusion?", []),
        ("Which patients should get surgery?", []),
        ("Is it normal to show the weather?", []),
        ("does john have an effusion?", []),
        ("Does my mother have an effusion?", []),
        ("The report on Smith", []),
        ("Does a patient with an effusion need surgery?", []),
        ("Give me a report", [PICKED]),
        ("What causes cardiomegaly?", []),
        ("What is a normal cardiothoracic ratio?", []),
        ("Does she have an effusion?", [PICKED]),
        ("Give me a report on this film", [PICKED]),
        ("Find a similar case", [PICKED]),
        ("Compare this report with SYN-0003", [PICKED, "SYN-0003"]),
        ("Look up case 3", ["3"]),
        ("SYN-0003", ["SYN-0003"]),
        ("Who pays for SYN-0003?", []),
        ("What is wrong with SYN-0003?", ["SYN-0003"]),
        ("What are the scores for SYN-0003?", ["SYN-0003"]),
    ],
)
def test_the_picked_case_answers_only_where_no_other_can_be_meant(bench, question, asked_for):
    outcome = bench.ask(question, case=PICKED)
    calls = outcome.episode.calls
    assert [call.arguments["image_id"] for call in calls if "image_id" in call.arguments] == asked_for
    assert bool(calls) != outcome.answer.startswith("I cannot")


@pytest.mark.parametrize(
    ("question", "query"),
    [
        ("Which reports mention surgery?", "surgery"),
        ("Which case has an effusion?", "an effusion"),
        ("Does anyone have an effusion?", "an effusion"),
        ("Who has an effusion?", "an effusion"),
        ("Find a report that mentions effusion", "effusion"),
        ("I want to find reports about effusion", "effusion"),
        ("Search the corpus for effusion", "effusion"),
        ("Find 5 reports with COVID-19, and give their ids.", "COVID-19"),
        ("Any cases with a 15 mm nodule?", "a 15 mm nodule"),
        ("Search for fluid at the base of one lung", "fluid at the base of one lung"),
    ],
)
def test_a_search_is_for_the_topic_alone(bench, question, query):
    [call] = bench.ask(question, case=PICKED).episode.calls
    assert call.arguments["query"] == query


@pytest.mark.parametrize("tool", ["get_report_by_image", "classify_xray", "segment_lungs"])
def test_every_tool_knows_a_case_by_the_same_names(bench, tool):
    def found(name):
        return Episode("", bench.tools).call(tool, {"image_id": name}).get("image_id")

    assert {found(name) for name in ("3", "SYN-0003", " syn-0003.PNG")} == {"SYN-0003"}
    assert {found(name) for name in ("03", "SYN-003", "1.2.156")} == {None}


def test_the_gold_set_picks_the_awkward_ids_and_fails_another_patients_report(bench):
    built = {case["id"]: GoldCase(**case) for case in build_gold_set(bench, seed=0, per_category=1)}
    own = built["picked_case-1"]
    assert (own.picked_case, built["picked_case-3"].picked_case) == (DICOM_UID, "26")
    assert bench.cases.find("1").impression == bench.cases.find(DICOM_UID).impression
    assert answer_faults(own, bench.ask(own.question, case="1").answer)
    assert not answer_faults(own, bench.ask(own.question, case=DICOM_UID).answer)


def test_a_file_name_finds_its_case_unless_it_is_shared_or_is_anothers_id():
    names = {"a": "x.png", "b": "shared.png", "c": "shared.png", "d": "a.png"}
    cases = Cases(Report(str(uid), *own) for uid, own in enumerate(names.items()))
    assert [cases.id_of(name) for name in ("x.png", "shared.png", "a.png")] == ["a", "shared.png", "a"]
