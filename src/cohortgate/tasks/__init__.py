"""The kinds of scoring. Each is one package that exposes a `TASK`, here or in an installed plug-in."""
