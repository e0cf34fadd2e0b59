"""Replies to closed, multiple-choice and open questions about images."""
