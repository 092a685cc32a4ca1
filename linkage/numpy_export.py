"""Export a dataset as NumPy arrays, for training an external model."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from linkage import limits
from linkage.dataset import PAIRS_SCHEMA, SIDES, Dataset, Network
from linkage.features import FeatureBlock, encode_categories, parse_numeric_blocks
from linkage.io.solutions.training import FINGERPRINT_VARIABLE
from linkage.results.evaluation_set import build_evaluation_set
from linkage.signals.mentions import MaskedColumn, mask_leaks
from linkage.training_record import compute_fingerprint


def as_arrays(
    dataset: Dataset, split: str | None = None, *, with_test: bool = False, mask_mentions: bool = True
) -> dict[str, NDArray[Any]]:
    """Return the networks of `dataset` and the pairs of one split as NumPy arrays.

    Parameters
    ----------
    dataset : Dataset
        The dataset to export.
    split : str, optional
        The name of the split. It defaults to the dataset's only split.
    with_test : bool, default False
        Whether to include `test_pairs`.
    mask_mentions : bool, default True
        Whether to leave out key columns, as `link` does.

    Returns
    -------
    dict of str to numpy.ndarray
        `SIDE_ids`, `SIDE_edge_index`, `SIDE_edge_weight`, `SIDE_features` and `SIDE_feature_names` for each
        side, then `train_pairs`, `valid_pairs`, their `training_fingerprint`, and `masked`, which describes
        each masked column. Node i of a side has the id `SIDE_ids[i]`.

    Raises
    ------
    InputError
        If `split` does not exist, or is omitted while the dataset has several splits.
    """
    masked_columns: tuple[MaskedColumn, ...] = ()
    if mask_mentions:
        dataset, masked_columns = mask_leaks(dataset)
    arrays: dict[str, NDArray[Any]] = {"masked": np.array(list(map(str, masked_columns)), dtype=str)}
    for side, network in dataset.networks.items():
        feature_names, features = _build_features(network, dataset)
        arrays |= {
            f"{side}_ids": np.array(network.identities["id"].to_list(), dtype=str),
            f"{side}_edge_index": network.edges.select("from", "to").to_numpy().astype(np.int64).T,
            f"{side}_edge_weight": network.edges["weight"].fill_null(1).to_numpy(),
            f"{side}_features": features,
            f"{side}_feature_names": np.array(feature_names, dtype=str),
        }
    selected_split = dataset.get_split(split)
    pairs = {
        role: selected_split.to_roles().filter(split=role) if selected_split else PAIRS_SCHEMA.to_frame()
        for role in ("train", "valid")
    }
    training = selected_split.training if selected_split else PAIRS_SCHEMA.to_frame()
    arrays[FINGERPRINT_VARIABLE] = np.array([compute_fingerprint(dataset.with_ids(training))])
    if with_test:
        pairs["test"] = build_evaluation_set(dataset.truth, selected_split).test_pairs
    return arrays | {
        f"{role}_pairs": frame.select(SIDES).to_numpy().astype(np.int64) for role, frame in pairs.items()
    }


def _build_features(network: Network, dataset: Dataset) -> tuple[list[str], NDArray[np.float32]]:
    """Return the names and values of the numeric attributes, the mean vectors and the category indicators."""
    blocks, categorical_attributes = parse_numeric_blocks([network])
    if network.vectors.height:
        blocks.append(_average_vectors(network))
    for attribute in categorical_attributes:
        # Both sides get the same columns for an attribute that they share.
        opposite_networks = [side for side in dataset.networks.values() if side is not network]
        block = encode_categories(
            attribute, [network, *(side for side in opposite_networks if attribute in side.attributes)]
        )
        blocks.append(block._replace(values=block.values[: len(network)]))
    max_width = limits.TABLE_ROWS // max(len(side) for side in dataset.networks.values())
    blocks = [
        block for block in blocks if isinstance(block.values, np.ndarray) or len(block.names) <= max_width
    ]
    matrices = [values if isinstance(values, np.ndarray) else values.toarray() for _, _, values in blocks]
    names = [name for block in blocks for name in block.names]
    return names, np.hstack([np.empty((len(network), 0), np.float32), *matrices])


def _average_vectors(network: Network) -> FeatureBlock:
    """Return the mean of each identity's vectors, which is NaN if it has none."""
    vectors = network.vectors["vector"]
    authors = network.vectors["author"].to_numpy()
    sums = np.zeros((len(network), len(vectors[0])), np.float32)
    np.add.at(sums, authors, vectors.list.to_array(sums.shape[1]).to_numpy())
    counts = np.bincount(authors, minlength=len(network))
    means = sums / np.where(counts, counts, np.nan)[:, None].astype(np.float32)
    return FeatureBlock("vector", [f"vector {index + 1}" for index in range(sums.shape[1])], means)
