"""The estimators. Each is one file here that exposes an `ESTIMATOR`, or an installed plug-in's."""

from functools import cache
from importlib import import_module
from importlib.metadata import entry_points
from pkgutil import iter_modules

from cohortgate.core.errors import InputError, suggestion
from cohortgate.execution.plugins import ESTIMATOR_GROUP, load_entry, package_of
from cohortgate.stats.estimator import Estimator


@cache
def estimator_named(name: str) -> Estimator:
    """Import one estimator, and so only the libraries that it needs."""
    built_in = [module.name for module in iter_modules(__path__)]
    if name in built_in:
        estimator: Estimator = import_module(f"{__name__}.{name}").ESTIMATOR
        return estimator
    known = entry_points(group=ESTIMATOR_GROUP)
    found = list(known.select(name=name))
    if len(found) > 1:
        packages = " and ".join(sorted(map(package_of, found)))
        raise InputError(f"Both {packages} add the estimator {name!r}. Uninstall all but one.")
    if not found:
        raise InputError(
            f"There is no estimator {name!r}. Install the package that adds it. "
            f"{suggestion(name, [*built_in, *known.names])}"
        )
    return load_entry(found[0], "estimator", _checked)


def _checked(estimator: object) -> Estimator:
    if not isinstance(estimator, Estimator):
        raise InputError(f"it is a {type(estimator).__name__}, and not a cohortgate.plugin.Estimator")
    return estimator
