"""The retrievers on the Indiana reports: what they find, and how fast. docs/reference/retrieval.md has the figures."""
