# Your labelled queries over the Indiana reports. docs/reference/retrieval.md says how to make these files.
reference: data/indiana/retrieval/relevance.csv
cohort: data/indiana/retrieval/cohort.csv
images: data/indiana/retrieval
