"""The kappas of a panel's ratings."""

from collections.abc import Mapping

import pandas as pd

from cohortgate.agreement.pairings import Pairings
from cohortgate.core.scorecard import Estimate
from cohortgate.stats.kappa import cohen_terms, estimate_kappas, fleiss_terms

ByFinding = dict[str, Estimate]


def kappas(
    ratings: Mapping[str, pd.DataFrame], plan: Pairings
) -> tuple[ByFinding, dict[tuple[str, str], ByFinding]]:
    """Return Fleiss' kappa over all readers, and Cohen's for each pair, by finding."""
    readers, terms = list(plan.read), []
    for table in ratings.values():
        cells = table.reindex(index=plan.cohort.cases, columns=readers).to_numpy(object)
        codes = pd.factorize(cells.ravel())[0].reshape(cells.shape)
        terms.append(fleiss_terms(codes))
        terms += [cohen_terms(codes[:, [readers.index(name) for name in pair]]) for pair in plan.pairs]
    estimates = estimate_kappas(terms, pd.factorize(pd.Index(plan.cohort.patients), sort=True)[0])
    step = 1 + len(plan.pairs)
    overall, *pairwise = (dict(zip(ratings, estimates[start::step], strict=True)) for start in range(step))
    return overall, dict(zip(plan.pairs, pairwise, strict=True))
