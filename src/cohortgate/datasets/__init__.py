"""Released import paths, handed on."""
