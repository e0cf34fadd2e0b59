"""Run a task's cases: on threads or on a cluster, and not at all where the case cache has them."""
