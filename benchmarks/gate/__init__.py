"""The gate's error rates and speed. docs/reference/statistics.md has the commands and the results.

Importing this package holds the numerical libraries to one thread, here and in child processes.
"""

import benchmarks.segmentation  # noqa: F401
