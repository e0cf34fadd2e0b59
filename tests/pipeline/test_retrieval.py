import pytest

from cohortgate.tasks.retrieval.queries import write_study
from cohortgate.tasks.retrieval.reports import Report

pytestmark = pytest.mark.slow


def test_the_shipped_retrievers_are_compared_and_logged(project, cli):
    texts = {"normal": "No effusion.", "Effusion": "There is a small left effusion."}
    texts |= {name: f"{name}." for name in ("Scoliosis", "Hernia", "Granuloma")}
    reports = [Report(str(uid), problems=name, findings=texts[name]) for uid, name in enumerate(texts)]
    labelled = project.root / "asked.csv"
    labelled.write_text("label,phrasing,query\nEffusion,clinical,effusion\n")
    write_study(reports, labelled, project.root / "data/indiana/retrieval")
    project.set_run(
        task="retrieval",
        dataset="indiana-retrieval",
        model="bm25-negation",
        eval={},
        baseline="bm25",
        rules="default",
    )
    for words in ([], ["model=bm25", "baseline=none"]):
        done = cli("run", "ours", *words)
        assert done.code == 0, done.err
    assert sorted(run.data.metrics["mrr"] for run in project.logged()) == pytest.approx([0.5, 1])
