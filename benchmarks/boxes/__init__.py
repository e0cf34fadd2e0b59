"""The speed of the boxes task. docs/reference/benchmarks.md has the command and the results.

Importing this package holds the numerical libraries to one thread.
"""

import benchmarks.segmentation  # noqa: F401
