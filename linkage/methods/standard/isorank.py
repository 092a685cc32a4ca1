"""IsoRank (Singh, Xu and Berger, PNAS 2008), with the training pairs as its prior.

The solution of S = alpha P1' S P2 + (1 - alpha) H is the sum over t of (1 - alpha) alpha^t (P1'^t E1)
(P2'^t E2)'. It is therefore a product of two matrices of random walks, and is never held whole.
"""

import numpy as np
import polars as pl

from linkage.methods.common.graphs import build_graphs
from linkage.methods.common.matrices import Matrix
from linkage.methods.common.random_walk import concatenate_columns, count_steps, is_exact, iterate_walks
from linkage.methods.common.top_k import rank_by_product
from linkage.methods.method import Task
from linkage.methods.standard.declarations import IsoRankParameters


def rank_candidates(task: Task, parameters: IsoRankParameters) -> pl.DataFrame:
    """Return each source's best targets."""
    graphs = build_graphs(task)
    exact = is_exact(*graphs)
    task.details["truncated walks"] = not exact
    factors: list[Matrix] = []
    for graph in graphs:
        task.progress(0.1 * len(factors), "Walking from the training pairs")
        walks = iterate_walks(graph, parameters.alpha**0.5, count_steps(parameters.alpha), exact)
        factors.append(concatenate_columns(list(walks)))
    factors[0] *= np.float32(1 - parameters.alpha)
    return rank_by_product(task, factors[0], factors[1], parameters.top_k, 0.2)
