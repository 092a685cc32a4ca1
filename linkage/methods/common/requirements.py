"""Requirement checks that several methods share. Importing this module loads neither numba nor scipy."""

import os
from collections.abc import Callable
from math import prod
from pathlib import Path
from typing import Any

from linkage.limits import GIGABYTE
from linkage.methods.method import DatasetStats

MAX_MEMORY_FRACTION = 0.8
_CGROUP_LIMIT = Path("/sys/fs/cgroup/memory.max")


def check_training_pairs(stats: DatasetStats, parameters: Any) -> str | None:
    """Return the unmet requirement of a method that needs training pairs, or None."""
    return None if stats.training_pairs else "training pairs"


def build_dense_check(matrix_count: int) -> Callable[[DatasetStats, Any], str | None]:
    """Return the check of a method that needs training pairs and `matrix_count` source x target matrices."""

    def check_dense_method(stats: DatasetStats, parameters: Any) -> str | None:
        sizes = stats.identity_counts.values()
        # Each side also holds up to four arrays of random walks.
        required_bytes = 4 * (matrix_count * prod(sizes) + 4 * sum(sizes) * stats.training_pairs)
        available_bytes = MAX_MEMORY_FRACTION * get_memory_limit()
        if required_bytes > available_bytes:
            return (
                f"about {required_bytes / GIGABYTE:,.0f} GB of memory for its source x target matrices, "
                f"and this machine allows {available_bytes / GIGABYTE:,.0f} GB"
            )
        return check_training_pairs(stats, parameters)

    return check_dense_method


def get_memory_limit() -> int:
    """Return the bytes of physical memory, or the container's limit if that is lower."""
    physical_bytes = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    container_limit = _CGROUP_LIMIT.read_text().strip() if _CGROUP_LIMIT.exists() else "max"
    return physical_bytes if container_limit == "max" else min(physical_bytes, int(container_limit))
