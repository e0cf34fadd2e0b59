"""The speed of the vlm task. docs/reference/benchmarks.md has the command and the result."""
