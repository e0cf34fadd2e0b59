"""Demo corpora from the lung nodules that LIDC-IDRI's radiologists outlined and rated."""

from cohortgate.demo.lidc.corpus import build

__all__ = ["build"]
