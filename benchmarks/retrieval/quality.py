"""Each retriever's scores by phrasing, beside the nDCG that RadReport-Agent published.

python -m benchmarks.retrieval.quality REPORTS retrieval_expected.csv

Exits 1 if a mean is more than 0.01 from the published one.
"""

import argparse
import tempfile
from pathlib import Path

import pandas as pd

import cohortgate
from cohortgate.models.dataset import Dataset
from cohortgate.models.retrieval import predict
from cohortgate.tasks.retrieval.queries import COHORT, RELEVANCE, write_study
from cohortgate.tasks.retrieval.reports import read_reports

PUBLISHED = {"bm25": "ndcg10_bm25", "negation": None, "dense": "ndcg10_embedding", "fused": "ndcg10_hybrid"}
TOLERANCE = 0.01


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("reports", type=Path)
    parser.add_argument("expected", type=Path)
    parser.add_argument("--retrievers", nargs="+", choices=PUBLISHED, default=list(PUBLISHED))
    arguments = parser.parse_args()
    published = pd.read_csv(arguments.expected).groupby("phrasing").mean(numeric_only=True)
    rows, results = [], {}
    with tempfile.TemporaryDirectory() as temporary:
        study = Path(temporary) / "study"
        write_study(read_reports(arguments.reports), arguments.expected, study)
        dataset = Dataset(reference=str(study / RELEVANCE), images=str(study))
        for name in arguments.retrievers:
            ranking = predict(dataset=dataset, out=Path(temporary) / name, retriever=name)
            results[name] = cohortgate.score("retrieval", dataset.reference, ranking, cohort=study / COHORT)
            for phrasing, metrics in results[name].subgroups["phrasing"].items():
                theirs = published[PUBLISHED[name]][phrasing] if PUBLISHED[name] else None
                ours = {metric: estimate.value for metric, estimate in metrics.items()}
                rows.append({"retriever": name, "phrasing": phrasing, **ours, "published_ndcg": theirs})
    table = pd.DataFrame(rows).astype({"published_ndcg": float})
    print(table.round(3).to_string(index=False))
    if {"bm25", "negation"} <= results.keys():
        rules = {"require": [{"metric": "ndcg_at_10", "margin": 0, "by": ["phrasing"]}]}
        for check in cohortgate.compare(results["bm25"], results["negation"], rules).checks:
            print(
                f"negation - bm25, {check.level or 'all'}: "
                f"{check.difference:+.3f} ({check.low:+.3f} to {check.high:+.3f})"
            )
    raise SystemExit(int(((table["ndcg_at_10"] - table["published_ndcg"]).abs() > TOLERANCE).any()))


if __name__ == "__main__":
    main()
