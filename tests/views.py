"""Open results for their task's view."""

from cohortgate.results.viewing import case_viewer, view_request


def viewer(*results, images=None, reference=None):
    sides = dict(zip(["baseline", "candidate"][-len(results) :], results, strict=True))
    return case_viewer(view_request(sides, images=images and str(images), reference=reference))


def facts(view):
    return {fact.label: dict(fact.values) for fact in view.facts}
