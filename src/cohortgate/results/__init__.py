"""Score, compare, and keep the results on disk. Tasks are found by name, and none is imported here."""
