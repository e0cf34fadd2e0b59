"""The speed of the vlm task. docs/benchmarks.md has the command and the result."""
