# The Indiana University chest X-ray collection. docs/reference/agent.md says how to fetch it and build its gold set.
reference: data/indiana/gold_set.jsonl
images: data/indiana
