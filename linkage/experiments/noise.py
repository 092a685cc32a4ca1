"""Seeded perturbations of a dataset. None changes an identity's key, the ground truth or the test pairs."""

import zlib
from collections.abc import Callable
from dataclasses import replace

import numpy as np
import polars as pl
from numpy.random import Generator
from numpy.typing import NDArray

from linkage.dataset import EDGES_SCHEMA, Dataset, Network, Split

_NAME_COLUMNS = ("username", "name")
# Returns the generator for the named part of one network.
type RngFactory = Callable[[str], Generator]


def add_noise(dataset: Dataset, noise_type: str, level: float, seed: int) -> Dataset:
    """Return a copy of `dataset` with noise.

    Parameters
    ----------
    dataset : Dataset
        The dataset, which is not modified.
    noise_type : {"edges", "features", "names", "training_pairs"}
        What to perturb.
    level : float
        The fraction to perturb, in [0, 1].
    seed : int
        The random seed. With one seed, a higher level perturbs a superset of what a lower level does.
    """

    def create_rng(*names: str) -> Generator:
        return np.random.default_rng([seed, *(zlib.crc32(name.encode()) for name in (noise_type, *names))])

    if noise_type == "training_pairs":
        splits = {name: _mismatch_pairs(split, level, create_rng()) for name, split in dataset.splits.items()}
        return replace(dataset, splits=splits)
    perturb_network = _NETWORK_NOISE[noise_type]
    return replace(
        dataset,
        source=perturb_network(dataset.source, level, lambda name: create_rng("source", name)),
        target=perturb_network(dataset.target, level, lambda name: create_rng("target", name)),
    )


def can_add_noise(dataset: Dataset, noise_type: str, split: Split | None) -> bool:
    """Return whether `dataset` or `split` has anything that `noise_type` perturbs."""
    if noise_type == "training_pairs":
        return split is not None and split.training.height > 1
    return any(
        {
            "edges": network.edges.height,
            "features": len(network.attributes),
            "names": sum(network.identities[name].count() for name in _NAME_COLUMNS),
        }[noise_type]
        for network in dataset.networks.values()
    )


def _sample_indices(count: int, level: float, rng: Generator) -> NDArray[np.int64]:
    return rng.permutation(count)[: round(level * count)]


def _encode_connections(
    from_keys: NDArray[np.int64], to_keys: NDArray[np.int64], size: int
) -> NDArray[np.int64]:
    """Return one code for each unordered pair of keys."""
    return np.minimum(from_keys, to_keys) * size + np.maximum(from_keys, to_keys)


def _rewire_edges(network: Network, level: float, create_rng: RngFactory) -> Network:
    """Move a fraction of the connections to random unconnected pairs, with their directions and weights."""
    size = len(network)
    from_keys, to_keys = (network.edges[name].to_numpy().astype(np.int64) for name in ("from", "to"))
    codes, code_indices = np.unique(_encode_connections(from_keys, to_keys, size), return_inverse=True)
    rng = create_rng("edges")
    movable = np.flatnonzero(codes // size != codes % size)
    free_count = size * (size - 1) // 2 - len(movable)
    moved = movable[_sample_indices(len(movable), level, rng)][:free_count]
    new_codes = np.empty(0, np.int64)
    while len(new_codes) < len(moved):
        left, right = rng.integers(size, size=(2, len(codes) + size))
        sampled = _encode_connections(left, right, size)[left != right]
        new_codes = np.concatenate([new_codes, sampled[~np.isin(sampled, codes)]])
        new_codes = pl.Series(new_codes).unique(maintain_order=True).to_numpy()
    codes[moved] = new_codes[: len(moved)]
    lower, upper = np.divmod(codes[code_indices], size)
    endpoints = {
        "from": np.where(from_keys < to_keys, lower, upper),
        "to": np.where(from_keys < to_keys, upper, lower),
    }
    edges = network.edges.with_columns(pl.Series(name, keys) for name, keys in endpoints.items())
    # Sorted, so that the row order does not reveal the moved edges.
    return replace(network, edges=edges.cast(EDGES_SCHEMA).sort("from", "to"))


def _resample_features(network: Network, level: float, create_rng: RngFactory) -> Network:
    """Replace a fraction of the values in each attribute column with those of random identities."""
    columns = {column.name: column for column in network.identities}
    for name in network.attributes:
        columns[name] = columns[name].gather(_resample_indices(len(network), level, create_rng(name)))
    return replace(network, identities=pl.DataFrame(columns))


def _resample_indices(count: int, level: float, rng: Generator) -> NDArray[np.int64]:
    """Return `range(count)` with the fraction `level` of its entries replaced by random ones."""
    indices = np.arange(count)
    selected = _sample_indices(count, level, rng)
    indices[selected] = rng.integers(max(count, 1), size=count)[selected]
    return indices


def _substitute_characters(network: Network, level: float, create_rng: RngFactory) -> Network:
    """Replace a fraction of the letters and digits of names with random ones from the same column."""
    columns = []
    for name in _NAME_COLUMNS:
        values = network.identities[name].to_list()
        characters = np.array(list("".join(filter(None, values))), dtype=object)
        positions = np.flatnonzero([character.isalnum() for character in characters])
        characters[positions] = characters[
            positions[_resample_indices(len(positions), level, create_rng(name))]
        ]
        text = "".join(characters)
        end_offsets = np.cumsum([len(value or "") for value in values])
        noisy_values = [
            value and text[end - len(value) : end] for value, end in zip(values, end_offsets, strict=True)
        ]
        columns.append(pl.Series(name, noisy_values, pl.String))
    return replace(network, identities=network.identities.with_columns(columns))


def _mismatch_pairs(split: Split, level: float, rng: Generator) -> Split:
    """Rotate the targets of a fraction of the training pairs, and of at least two, among those pairs."""
    pairs = split.to_roles().filter(pl.col("split") != "test").sort("source", "target")
    selected = rng.permutation(pairs.height)[: max(round(level * pairs.height), 2)]
    indices = np.arange(pairs.height)
    indices[selected] = np.roll(selected, 1)
    pairs = pairs.with_columns(pairs["target"].gather(indices)).unique(
        ["source", "target"], maintain_order=True
    )
    return replace(Split.from_roles(split.name, pairs), test_list=split.test_list)


_NETWORK_NOISE = {"edges": _rewire_edges, "features": _resample_features, "names": _substitute_characters}
NOISE_TYPES = (*_NETWORK_NOISE, "training_pairs")
