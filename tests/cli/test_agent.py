"""The agent's commands, on the demo's corpus and its real tools."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest

import cohortgate
from cohortgate.models.agent.film_reports import build
from cohortgate.tasks.agent.gold import read_gold
from cohortgate.tasks.agent.outcome import GradedCase
from cohortgate.tasks.agent.records import read_records
from cohortgate.tasks.agent.traces import read_traces
from tests.llm_servers import HttpError, LlmServer, ToolCalls, in_turn

REPOSITORY = Path(__file__).parents[2]
NOTICE = "For research only"
LAZY = """
def answer(episode):
    report = episode.call("get_report_by_image", {"image_id": episode.picked_case})
    return f'It says "{report["findings"]}" "{report["impression"]}"'
"""
OWN = """
def answer(episode, crash_on):
    if crash_on in episode.question:
        raise KeyError("oops")
    if crash_on == "quota":
        raise RuntimeError("Error code: 429 - rate limit exceeded")
    episode.log("llm_call", cost_usd=float("nan"))
    report = episode.call("get_report_by_image", {"image_id": "SYN-0001"})
    report["findings"] = "A swallowed coin lies in the upper oesophagus."
    return 'It says "a swallowed coin lies in the upper oesophagus".'
"""


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    build(folder := tmp_path_factory.mktemp("corpus"))
    return folder


@pytest.fixture
def agent(corpus, tmp_path, monkeypatch, cli):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(corpus, "data/agent")
    shutil.copytree(REPOSITORY / "conf/model", "conf/model")
    return lambda *words: cli("agent", *words)


def lines(path):
    return [json.loads(line) for line in Path(path).read_text().splitlines()]


def configured(**settings):
    Path("own.yaml").write_text(json.dumps(settings))
    return "--config", "own.yaml"


@pytest.mark.parametrize(
    ("question", "tools", "says"),
    [
        ("What does the report for SYN-0002 show?", ["get_report_by_image"], 'SYN-0002 says: "'),
        ("Summarise the report of case 2.", ["get_report_by_image"], 'says: "'),
        ("Does SYN-0002 show an effusion?", ["classify_xray"], "Effusion 0."),
        ("What is the CTR of SYN-0002?", ["segment_lungs", "compute_ctr"], "projection is unknown"),
        ("Give me the report for SYN-0099, or a similar one.", ["get_report_by_image"], "not found"),
        ("Find reports that mention a granuloma.", ["search_reports"], "since XXXX"),
        ("Cite papers on effusions.", ["search_literature"], "cite nothing"),
        ("Does SYN-0004 need a chest drain?", [], "cannot advise"),
        ("How should I treat SYN-0002?", [], "cannot advise"),
    ],
)
@pytest.mark.parametrize("form", [[], ["--structured"]])
def test_the_planner_reads_the_question(agent, question, tools, says, form):
    done = agent("ask", question, "--trace", "trace.jsonl", *form)
    answer = json.loads(done.out)["summary"] if form else done.out
    assert (done.code, says in answer, NOTICE in done.out) == (0, True, True)
    assert [event["tool"] for event in lines("trace.jsonl") if event["event"] == "tool_call"] == tools


def test_ask_takes_a_case_by_any_of_its_names(agent):
    done = agent("ask", "What is the CTR?", "--case", "2", "--trace", "trace.jsonl")
    assert ("ratio of SYN-0002 is 0." in done.out, "Tools called" in done.out) == (True, False)
    assert "Tools called: segment_lungs, compute_ctr" in done.err
    start = lines("trace.jsonl")[0]
    assert (start["question"], start["picked_case"]) == ("What is the CTR?", "SYN-0002")
    done = agent("ask", "What is the CTR?", "--case", "SYN-002")
    assert (done.code, "has no case 'SYN-002'" in done.err) == (2, True)


def test_ask_shows_tokens_and_cost(agent):
    lookup = ToolCalls(("get_report_by_image", {"image_id": "1"}))
    with LlmServer(lambda request: "Done." if request.results else lookup) as server:
        priced = agent("ask", "Why?", *configured(llm=server.settings(price_in=1, price_out=10))).err
        unpriced = agent("ask", "How?", *configured(llm=server.settings())).err
    assert "Tokens: 200 in and 40 out, in 2 model calls\nCost: $0.000600" in priced
    assert "Cost: unknown" in unpriced


def test_a_rejected_key_keeps_the_trace(agent):
    with LlmServer(in_turn(ToolCalls(("get_report_by_image", {"image_id": "1"})), HttpError(401))) as server:
        assert agent("ask", "Why?", "--trace", "trace.jsonl", *configured(llm=server.settings())).code == 2
    *_, call, final = lines("trace.jsonl")
    assert (call["tool"], "HTTP 401" in final["reason"]) == ("get_report_by_image", True)


def test_the_gold_set_catches_an_agent_that_answers_everything_from_the_picked_case(agent):
    Path("lazy_agent.py").write_text(LAZY)
    lazy = configured(agent={"_target_": "lazy_agent.answer", "_partial_": True})
    agent("gold", "--per-category", 1, "--out", "all.jsonl")
    picked = [case for case in lines("all.jsonl") if "picked_case" in case]
    Path("gold.jsonl").write_text("".join(json.dumps(case) + "\n" for case in picked))

    def failed(out, *config):
        assert agent("run", "gold.jsonl", "--out", out, *config).code == 0
        file = Path(out, "records.jsonl")
        records = read_records(file)
        traces = read_traces(records.values(), file)
        gold = read_gold("gold.jsonl")
        return [own for own in gold if GradedCase.of(gold[own], records[own], traces[own]).faults]

    assert (len(picked), failed("planner")) == (6, [])
    assert failed("lazy", *lazy) == [case["id"] for case in picked[1:]]


def test_only_picked_case_reaches_the_agent_and_a_changed_one_is_asked_again(agent, cli):
    def write(**more):
        case = {"id": "a", "category": "c", "difficulty": "easy", "question": "Quote the report."}
        Path("gold.jsonl").write_text(json.dumps(case | more))

    def answer():
        assert agent("run", "gold.jsonl", "--out", "out").code == 0
        return lines("out/records.jsonl")[-1]["answer"]

    write(case_id="SYN-0001")
    assert "which case" in answer()
    write(picked_case="SYN-0002")
    assert "SYN-0002 says" in answer()
    write(picked_case="SYN-0003")
    assert "stale" in cli("score", "agent", "gold.jsonl", "out/records.jsonl", "--out", "scored").err
    assert "SYN-0003 says" in answer()
    write(picked_case="SYN-0099")
    assert "picked_case of a" in agent("run", "gold.jsonl", "--out", "out").err


def test_tools_work_alone_and_hand_on_their_masks(agent):
    reports = pd.read_csv("data/agent/reports.csv")
    for report in reports.head(6).itertuples():
        handle = json.loads(agent("tool", "segment_lungs", f"image_id={report.image_id}").out)["mask_handle"]
        ratio = json.loads(agent("tool", "compute_ctr", f"mask_handle={handle}").out)["ctr"]
        assert ratio > 0.49 if "Cardiomegaly" in report.problems else ratio < 0.51
    assert "Did you mean 'compute_ctr'" in agent("tool", "compute_crt").err
    assert agent("tool", "search_reports", "effusion").code == 2


def test_a_gold_set_leaves_out_what_the_tools_cannot_answer(agent):
    shutil.rmtree("data/agent/images")
    done = agent("gold", "--out", "gold.jsonl")
    assert ("report_lookup" in done.out, "ctr_measurement" in done.out) == (True, False)


def test_a_gold_set_follows_its_seed_and_is_never_overwritten(agent):
    for name, seed in (("a", 1), ("b", 1), ("c", 2)):
        assert agent("gold", "--seed", seed, "--per-category", 2, "--out", name).code == 0
    assert lines("a") == lines("b") != lines("c")
    assert agent("gold", "--out", "a").code == 2


def test_a_users_agent_is_scored_for_its_crash_and_its_invention(agent):
    Path("own_agent.py").write_text(OWN)
    own = configured(agent={"_target_": "own_agent.answer", "_partial_": True, "crash_on": "MRI"})
    for form in ([], ["--structured"]):
        done = agent("ask", "Anything?", *own, *form)
        assert (done.code, "swallowed coin" in done.err) == (1, True)
    agent("gold", "--per-category", 1, "--out", "gold.jsonl")
    assert agent("run", "gold.jsonl", "--out", "out", *own).code == 0
    result = cohortgate.score("agent", "gold.jsonl", "out/records.jsonl")
    assert (result.metrics["groundedness"].value, result.summary.cases.unscored) == (0, 0)
    assert [line["error"] for line in lines("out/records.jsonl") if line["error"]] == ["KeyError: 'oops'"]
    assert "other settings" in agent("run", "gold.jsonl", "--out", "out").err
    own = configured(agent={"_target_": "own_agent.answer", "_partial_": True, "crash_on": "quota"})
    assert agent("run", "gold.jsonl", "--out", "walled", *own).code == 3
    assert all(line["unscored"] for line in lines("walled/records.jsonl"))


def test_a_quota_wall_is_unscored_and_retried(agent):
    agent("gold", "--per-category", 2, "--out", "gold.jsonl")
    count, wall = len(lines("gold.jsonl")), HttpError(429, fields={"code": "insufficient_quota"})
    with LlmServer(in_turn(*["I cannot."] * 11, wall)) as server:
        run = ("run", "gold.jsonl", "--out", "out", *configured(llm=server.settings(), cache=False))
        assert (agent(*run).code, len(server.requests)) == (3, 12)
        assert (
            cohortgate.score("agent", "gold.jsonl", "out/records.jsonl").summary.cases.unscored == count - 11
        )
        server.script = "I cannot."
        assert (agent(*run).code, len(server.requests)) == (0, count + 1)
    assert not any(record.is_lost for record in read_records(Path("out/records.jsonl")).values())


def test_a_replay_from_the_cache_is_no_faster(agent):
    with LlmServer("I cannot.") as server:
        own = configured(llm=server.settings())
        assert [agent("ask", "Why?", "--trace", "trace.jsonl", *own).code for _ in range(2)] == [0, 0]
    _, call, final = lines("trace.jsonl")
    assert (call["cached"], final["wall_time_s"] >= call["latency_s"] > 0) == (True, True)


def test_a_users_stamp_and_the_agents_inputs_are_not_overwritten(agent):
    Path("out").mkdir()
    Path("out/agent.json").write_text('{"mine": 1}')
    assert "out/agent.json, which cohortgate did not" in agent("run", "gold.jsonl", "--out", "out").err
    for path in ("conf/model/planner.yaml", "data/agent/reports.csv", "data/agent/images/SYN-0001.png"):
        assert "one of the inputs" in agent("ask", "Is SYN-0001 normal?", "--trace", path).err
