"""Which terms of a conditional logit the sets can estimate: collinearity and separation."""

from typing import NamedTuple

import numpy as np
from scipy import linalg, optimize, sparse

from iatro.stats.metrics import Flags
from iatro.stats.set_likelihood import Contrasts

_RANK_TOLERANCE = 1e-10


class Span(NamedTuple):
    basis: Flags  # terms that span all the others
    identified: Flags  # terms that are no combination of the others


def span(contrasts: Contrasts) -> Span:
    gram = contrasts.gram(np.ones(len(contrasts.sets)))
    norms = np.sqrt(np.where(np.diag(gram) > 0, np.diag(gram), 1.0))
    values, vectors = np.linalg.eigh(gram / np.outer(norms, norms))
    null = vectors[:, values < _RANK_TOLERANCE]
    basis = np.full(len(gram), True)
    if null.size:
        basis[linalg.qr(null.T, mode="r", pivoting=True)[1][: null.shape[1]]] = False
    return Span(basis, identified=np.linalg.norm(null, axis=1) < 1e-7)


def separated_by_one_term(contrasts: Contrasts) -> Flags:
    """The controls that a term tells from their case without one exception. Quick, and the usual kind."""
    above, below = contrasts.differences > 0, contrasts.differences < 0
    separated = np.full(len(contrasts.sets), False)
    while True:  # setting those controls aside can leave another term without exception
        one_sided = (above.T @ ~separated) != (below.T @ ~separated)
        if not one_sided.any():
            return separated
        separated |= above @ one_sided | below @ one_sided


def separated_by_any_terms(contrasts: Contrasts) -> Flags:
    """The controls that some sum of terms puts below their case, with none above: a linear program."""
    controls, terms = contrasts.differences.shape
    differences = sparse.csr_array(contrasts.differences)
    sizes = abs(differences).sum(axis=1)
    solution = optimize.linprog(
        c=np.append(np.zeros(terms), -np.ones(controls)),
        A_ub=sparse.hstack(
            [sparse.diags_array(1 / np.where(sizes > 0, sizes, 1)) @ differences, sparse.eye_array(controls)]
        ),
        b_ub=np.zeros(controls),
        bounds=[(None, None)] * terms + [(0, 1)] * controls,
    )
    return np.asarray(solution.x[terms:] > 0.5) if solution.success else np.full(controls, False)
