"""Read the docstring under each attribute of a class, which Python itself throws away."""

import ast
import inspect
from itertools import pairwise


def of_attributes(cls: type) -> dict[str, str]:
    """Return the docstrings of a class's attributes by name, with those that it inherits."""
    found = {}
    for owner in reversed(cls.__mro__):
        if owner.__module__.startswith("cohortgate."):
            (definition,) = ast.parse(inspect.getsource(owner)).body
            for statement, following in pairwise(definition.body):
                match statement, following:
                    case ast.AnnAssign(ast.Name(name)), ast.Expr(ast.Constant(str(text))):
                        found[name] = inspect.cleandoc(text)
    return found
