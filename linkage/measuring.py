"""Compute the per-identity signal vectors that `Evidence` compares."""

import numpy as np
from scipy.sparse import csr_array

from linkage.dataset import CONFIRMED, SIDES, Dataset
from linkage.results.evidence import Evidence, SignalMatrix, SignalVectors
from linkage.signals.graph.adjacency import Adjacency
from linkage.signals.mentions import with_mentions_masked
from linkage.signals.registry import EVIDENCE_SPECS
from linkage.utils.progress import ProgressCallback, ignore_progress


def evidence_of(dataset: Dataset) -> Evidence:
    """Prepare a dataset for comparing pairs of identities in each signal.

    Parameters
    ----------
    dataset : Dataset
        The dataset. Its confirmed pairs define the network signal.

    Returns
    -------
    Evidence
        The evidence for the signals that both networks have.
    """
    adjacency = {
        side: Adjacency.from_edges(network.edges, len(network)) for side, network in dataset.networks.items()
    }
    links = dataset.truth.filter(status=CONFIRMED).select(SIDES)
    return Evidence(compute_signal_vectors(dataset), adjacency, links)


def compute_signal_vectors(dataset: Dataset, progress: ProgressCallback = ignore_progress) -> SignalVectors:
    """Return the matrices of the signals that both networks have and that do not depend on the truth."""
    masked = with_mentions_masked(dataset)
    builders = {spec.name: spec.build_vectors for spec in EVIDENCE_SPECS if spec.build_vectors}
    vectors = {}
    for index, (signal, build_vectors) in enumerate(builders.items()):
        progress(index / len(builders), f"Measuring: {signal}")
        if sides := build_vectors(masked.source, masked.target):
            vectors[signal] = {
                side: SignalMatrix(csr_array(matrix, dtype=np.float32), has_signal)
                for side, (matrix, has_signal) in zip(SIDES, sides, strict=True)
            }
    return vectors
