"""Benchmarks, one subpackage for each subject. docs/reference/benchmarks.md has the results."""
