import numpy as np
import pandas as pd
import pytest
from rank_bm25 import BM25Okapi

import cohortgate
from cohortgate import InputError
from cohortgate.models.dataset import Dataset
from cohortgate.models.retrieval import predict
from cohortgate.models.retrieval.bm25 import Bm25
from cohortgate.models.retrieval.dense import Dense, Encoder
from cohortgate.models.retrieval.negation import NegationAwareBm25
from cohortgate.models.retrieval.ranking import Fused, RankedDocuments
from cohortgate.models.retrieval.retrievers import build_retriever
from cohortgate.tasks.retrieval.queries import write_study
from cohortgate.tasks.retrieval.reports import Report, read_reports
from tests.conftest import absent

OTHERS = ["Old rib fracture.", "Mild scoliosis.", "Hiatal hernia.", "Calcified granuloma."]


def test_bm25_agrees_with_rank_bm25_at_every_depth():
    random = np.random.default_rng(0)
    documents = [[f"w{n}" for n in random.geometric(0.2, random.integers(0, 12))] for _ in range(200)]
    ours, theirs = Bm25([" ".join(words).upper() for words in documents]), BM25Okapi(documents)
    assert theirs.idf["w1"] == 0.25 * theirs.average_idf
    for query in ([], ["absent"], ["w1"], ["w9", "w9", "w2"], *documents[:20]):
        scores = theirs.get_scores(query)
        for depth in (1, 10, 500, None):
            ranking = ours.rank(", ".join(query), depth)
            assert list(ranking.positions) == list(np.argsort(-scores, kind="stable")[:depth])
            assert ranking.scores == pytest.approx(scores[ranking.positions])


@pytest.mark.parametrize(
    ("text", "query", "is_hit"),
    [
        ("The heart is not enlarged.", "enlarged heart", False),
        ("The heart and mediastinum aren't significantly enlarged.", "enlarged heart", False),
        ("The heart is not enlarged. The arteries are enlarged.", "enlarged heart", False),
        ("The heart is enlarged.", "enlarged heart", True),
        ("The heart is not enlarged.", "heart not enlarged", True),
        ("No sign of pneumothorax or effusion.", "effusion", False),
        ("No effusion, but a pneumothorax.", "effusion", False),
        ("No effusion, but a pneumothorax.", "pneumothorax", True),
        ("Pneumothorax is not seen.", "pneumothorax", False),
        ("Cardiomegaly is not significantly changed.", "cardiomegaly", True),
        ("The right lung is not collapsed. The left lung is collapsed.", "collapsed lung", True),
        ("Pneumonia cannot be excluded.", "pneumonia", True),
        ("Small effusion.", "no effusion", False),
    ],
)
def test_a_denial_is_no_hit(text, query, is_hit):
    assert list(Bm25([text, *OTHERS]).rank(query, hits_only=True).positions) == [0]
    assert len(NegationAwareBm25([text, *OTHERS]).rank(query, hits_only=True).positions) == is_hit


class Fixed:
    def __init__(self, positions):
        self.positions = np.array(positions)

    def rank(self, query, depth, *, hits_only):
        return RankedDocuments(self.positions[:depth], np.ones(len(self.positions))[:depth])


def test_fusion_adds_reciprocal_ranks_of_the_first_fifty():
    ranking = Fused([Fixed([9, 5]), Fixed([3, 5, *range(100, 200)])]).rank("")
    assert list(ranking.positions) == [5, 9, 3, *range(100, 148)]
    assert ranking.scores[:3] == pytest.approx([2 / 62, 1 / 61, 1 / 61])


@pytest.mark.slow
def test_dense_retrieval_finds_other_words_for_a_finding():
    try:
        encoder = Encoder()
    except InputError as error:
        absent(str(error))
    dense = Dense([*OTHERS, "The lungs are clear and well expanded. " * 80, OTHERS[0]], encoder)
    assert list(dense.rank("broken bone in the chest", 2).positions) == [0, 5]
    assert dense.rank(OTHERS[1], 1).scores == pytest.approx([1], abs=1e-5), "padding must not count"
    assert not len(dense.rank("quarterly tax return", hits_only=True).positions)


def test_bad_settings_are_refused(tmp_path):
    with pytest.raises(InputError, match="Did you mean 'bm25'"):
        build_retriever("bm52", [Report("1", findings="Clear.")])
    with pytest.raises(InputError, match="needs the dataset's `images`"):
        predict(dataset=Dataset(reference="r"), out=tmp_path, retriever="bm25")
    with pytest.raises(InputError, match="depth is 0"):
        predict(dataset=Dataset(reference="r", images="i"), out=tmp_path, retriever="bm25", depth=0)


@pytest.mark.realdata
def test_the_published_bm25_values_are_reproduced(real_data, tmp_path):
    labelled, study = real_data / "agent/radreport/retrieval_expected.csv", tmp_path / "study"
    write_study(read_reports(real_data / "agent/indiana"), labelled, study)
    dataset = Dataset(reference=str(study / "relevance.csv"), images=str(study))
    ranking = predict(dataset=dataset, out=tmp_path, retriever="bm25")
    result = cohortgate.score("retrieval", dataset.reference, ranking, cohort=study / "cohort.csv")

    expected = pd.read_csv(labelled).merge(pd.read_csv(study / "queries.csv")).set_index("case")
    ndcg = result.observations.query("metric == 'ndcg_at_10'").set_index("case")["numerator"]
    assert len(expected) == 24
    assert ndcg.round(3).to_dict() == expected["ndcg10_bm25"].to_dict()
    assert pd.read_csv(dataset.reference)["case"].value_counts().to_dict() == expected["n_relevant"].to_dict()
    for phrasing, means in {"clinical": [0.892, 1, 0.911], "lay": [0.242, 0.446, 0.266]}.items():
        found = result.subgroups["phrasing"][phrasing]
        assert [round(found[name].value, 3) for name in ("precision_at_10", "mrr", "ndcg_at_10")] == means
    assert result.summary.patients == 12
