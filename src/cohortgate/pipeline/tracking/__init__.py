"""Log runs to MLflow, and serve its interface."""
