"""The time from a query's text to its best ten reports, against rank_bm25.

python -m benchmarks.retrieval.speed REPORTS QUERIES

Processor time, so that other work on the machine counts for little. Exits 1 below 20 times.
"""

import argparse
import time
from pathlib import Path

import numpy as np
import pandas as pd
from rank_bm25 import BM25Okapi

from cohortgate.models.retrieval.bm25 import Bm25, tokens
from cohortgate.models.retrieval.retrievers import indexed_text
from cohortgate.tasks.retrieval.reports import read_reports

ROUNDS, TARGET = 15, 20


def timed(work):
    started = time.process_time()
    return work(), time.process_time() - started


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("reports", type=Path)
    parser.add_argument("queries", type=Path)
    arguments = parser.parse_args()
    texts = [indexed_text(report) for report in read_reports(arguments.reports)]
    queries = pd.read_csv(arguments.queries)["query"].tolist()
    ours, our_build = timed(lambda: Bm25(texts))
    theirs, their_build = timed(lambda: BM25Okapi([tokens(text) for text in texts]))
    our_times, their_times = [], []
    for _ in range(ROUNDS):
        found, seconds = timed(lambda: [ours.rank(query, 10) for query in queries])
        our_times.append(seconds)
        # Their scores alone, with no sorting: the comparison that is hardest for us.
        scores, seconds = timed(lambda: [theirs.get_scores(tokens(query)) for query in queries])
        their_times.append(seconds)
    for ranking, expected in zip(found, scores, strict=True):
        np.testing.assert_array_equal(ranking.positions, np.argsort(-expected, kind="stable")[:10])
    our_ms, their_ms = (1000 * np.median(times) / len(queries) for times in (our_times, their_times))
    print(f"{len(texts):,} reports, {len(queries)} queries, median of {ROUNDS} rounds")
    print(f"cohortgate: {our_ms:.3f} ms a query, index {our_build:.2f} s")
    print(f"rank_bm25:  {their_ms:.3f} ms a query, index {their_build:.2f} s")
    print(f"{their_ms / our_ms:.0f} times as fast")
    raise SystemExit(int(their_ms / our_ms < TARGET))


if __name__ == "__main__":
    main()
