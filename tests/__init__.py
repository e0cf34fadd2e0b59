"""A regular package, or the `tests` that rt-utils installs would hide this one from subprocesses."""
