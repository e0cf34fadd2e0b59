# The planner with plain BM25, and no networks to look at an image with.
_target_: cohortgate.models.agent.runner.predict
retriever: bm25
# No latency is scored, so that a repeat gives the same result. Remove this line to have it.
timed: false
