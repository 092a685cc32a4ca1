"""Convert parts of a dataset to plain values for assertions."""


def get_edges(network):
    """Return the edges of `network` as pairs of ids, in their stored order."""
    ids = network.identities["id"]
    return [(ids[start], ids[end]) for start, end in network.edges["from", "to"].rows()]


def get_pairs(dataset, pairs=None):
    """Return `pairs`, or by default the confirmed truth, as sorted pairs of ids."""
    pairs = dataset.truth.filter(status="confirmed") if pairs is None else pairs
    return sorted(dataset.with_ids(pairs)["source", "target"].rows())


def format_notes(dataset):
    return "\n".join(map(str, dataset.notes))
