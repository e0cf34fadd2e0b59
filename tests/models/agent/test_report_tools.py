import json

import pytest

from cohortgate.models.agent import report_tools as module
from cohortgate.models.agent.episode import Episode
from cohortgate.tasks.retrieval.reports import Report

REPORTS = [
    Report("1", "1_IM-0001-4001", findings="Small XXXX effusion.", impression="Effusion."),
    Report("2", "2_IM-0002-1001", findings="No effusion."),
    *(Report(str(uid), impression="Clear lungs.") for uid in range(3, 9)),
]
FIRST = {
    "image_id": "1_IM-0001-4001",
    "uid": "1",
    "findings": "Small XXXX effusion.",
    "impression": "Effusion.",
}


def call(name, retriever="bm25", **arguments):
    tools = {tool.name: tool for tool in module.report_tools(REPORTS, retriever)}
    return json.loads(json.dumps(Episode("?", tools).call(name, arguments)))


@pytest.mark.parametrize("name", ["1_IM-0001-4001", " 1_im-0001-4001.DCM.png", "1", 1])
def test_a_report_is_found_by_image_or_uid(name):
    assert call("get_report_by_image", image_id=name) == {"ok": True, "found": True, **FIRST}


@pytest.mark.parametrize("name", ["1_IM-0001-4002", "1_IM-0001", "01", ".png"])
def test_a_similar_case_is_never_given(name):
    assert call("get_report_by_image", image_id=name) == {"ok": True, "found": False}


def test_a_lookup_builds_no_index(monkeypatch):
    monkeypatch.delattr(module, "build_retriever")
    assert call("get_report_by_image", "dense", image_id="1")["found"]


def test_search_gives_only_hits_with_their_marks():
    first, second = call("search_reports", query="effusion zebra", k=5)["results"]
    assert first.pop("score") > second["score"] > 0
    assert first == FIRST
    assert len(call("search_reports", query="effusion", k=1)["results"]) == 1
    assert [hit["uid"] for hit in call("search_reports", "negation", query="effusion")["results"]] == ["1"]
    assert call("search_reports", query="XXXX zebra") == {"ok": True, "results": []}


@pytest.mark.parametrize("arguments", [{"query": " "}, {"query": "a", "k": 0}, {"query": "a", "k": 21}])
def test_wrong_arguments_are_a_result(arguments):
    assert not call("search_reports", **arguments)["ok"]
