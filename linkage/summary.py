"""Summary statistics of networks and datasets."""

from typing import Any

import polars as pl

from linkage.dataset import CONFIRMED, Dataset, Network


def signal_counts(network: Network) -> dict[str, int]:
    """Count the identities that have each type of data.

    Parameters
    ----------
    network : Network
        The network to summarise.

    Returns
    -------
    dict of str to int
        The number of identities by signal name. `Method.needs` refers to these names.
    """
    profiles = network.identities
    image_names = pl.Series(list(network.images), dtype=pl.String).implode()

    def count_authors(predicate: pl.Expr) -> int:
        return network.posts.select(pl.col("author").filter(predicate).n_unique()).item()

    return {
        "usernames": profiles["username"].count(),
        "display names": profiles["name"].count(),
        "bios": profiles["bio"].count(),
        "locations": profiles["location"].count(),
        "pictures": int(profiles["image"].is_in(image_names).sum()),
        "groups": int((profiles["groups"].list.len() > 0).sum()),
        "edges": pl.concat([network.edges["from"], network.edges["to"]]).n_unique(),
        "post texts": count_authors(pl.col("text").is_not_null()),
        "post times": count_authors(pl.col("time").is_not_null()),
        "post tags": count_authors(pl.col("tags").list.len() > 0),
        "post images": count_authors(pl.col("image").is_in(image_names)),
        "image vectors": network.vectors["author"].n_unique(),
    }


def summarise_network(network: Network, degrees: pl.Series) -> dict[str, Any]:
    """Return the statistics on a dataset's page. `degrees` is each identity's number of neighbours."""
    return {
        "identities": len(network),
        "edges": network.edges.height,
        "posts": network.posts.height,
        "images": len(network.images),
        "vectors": network.vectors.height,
        "signals": list(signal_counts(network).items()),
        "attributes": [(name, network.identities[name].alias("cell").count()) for name in network.attributes],
        "degrees": degrees.alias("degree").value_counts().sort("degree").rows(),
    }


def summarise_dataset(dataset: Dataset) -> dict[str, Any]:
    """Return the sizes of the non-empty networks, the truth and the splits of `dataset`."""
    sides = [
        {
            "side": side,
            "name": network.name,
            "identities": len(network),
            "edges": network.edges.height,
            "posts": network.posts.height,
        }
        for side, network in dataset.networks.items()
        if len(network)
    ]
    splits = [
        {
            "name": name,
            "training": split.training.height,
            "test": None if split.test_list is None else split.test_list.height,
        }
        for name, split in dataset.splits.items()
    ]
    return {"sides": sides, "true_pairs": dataset.truth.filter(status=CONFIRMED).height, "splits": splits}
