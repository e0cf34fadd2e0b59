"""A released import path, handed on."""

from cohortgate.demo.lidc import build

__all__ = ["build"]
