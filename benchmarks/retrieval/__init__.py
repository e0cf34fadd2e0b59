"""The retrievers on the Indiana reports. docs/reference/retrieval.md has the figures."""
