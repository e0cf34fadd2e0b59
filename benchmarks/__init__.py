"""Benchmarks, one subpackage for each subject. docs/reference/benchmarks.md has the commands and the results."""
