"""Promote a result to baseline, and compare with those promoted."""
