"""The ranking's error rates and speed. docs/reference/ranking.md has the commands and the results."""

import benchmarks.segmentation  # noqa: F401 (holds the numerical libraries to one thread)
