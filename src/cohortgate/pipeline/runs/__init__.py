"""From a named run to its configuration, plan, predictions and results."""
