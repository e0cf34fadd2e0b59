"""What scoring costs beyond one machine. docs/reference/scale.md has the commands and the results."""

import benchmarks.segmentation  # noqa: F401 (holds the numerical libraries to one thread)
