"""The corpora of the demo's runs."""
