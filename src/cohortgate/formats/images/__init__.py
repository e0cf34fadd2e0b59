"""Photographs, films and other 2D images."""
