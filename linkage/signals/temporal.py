"""Histograms of the times at which identities post."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from linkage.dataset import Network
from linkage.utils.arrays import build_count_matrix

# For each cycle, the number of bins and the expression for a post's bin. Times are in UTC.
CYCLES = {
    "hour": (24, pl.col("time").dt.hour()),
    "weekday": (7, pl.col("time").dt.weekday() - 1),
    "month": (12, pl.col("time").dt.month() - 1),
}


def build_activity_histograms(network: Network, cycle: str = "hour") -> NDArray[np.float32]:
    """Count each identity's posts in each bin of `cycle`, which is a key of `CYCLES`."""
    bin_count, bin_expression = CYCLES[cycle]
    posts = network.posts.select("author", "time").drop_nulls()
    bins = posts.select(bin_expression).to_series().to_numpy()
    return build_count_matrix(posts["author"].to_numpy(), bins, bin_count, len(network))


def smooth_histograms(histograms: NDArray[np.float32], sigma: float = 1.0) -> NDArray[np.float32]:
    """Convolve the cyclic `histograms` with a Gaussian whose standard deviation is `sigma` bins."""
    bins = np.arange(histograms.shape[1])
    distances = np.abs(bins[:, None] - bins)
    kernel = np.exp(-0.5 * (np.minimum(distances, len(bins) - distances) / sigma) ** 2)
    return histograms @ (kernel / kernel.sum(axis=1, keepdims=True)).astype(np.float32)
