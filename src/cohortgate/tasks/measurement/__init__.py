"""Numbers against reference numbers: an age, a volume, a ratio."""
