"""Extract the features of the linked users from one network."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array, hstack

from linkage.analyses.friends.parameters import FriendParameters
from linkage.dataset import Network
from linkage.signals.graph.matrices import build_adjacency_matrix
from linkage.signals.text.tfidf import build_term_vectors
from linkage.utils.arrays import Array
from linkage.utils.sparse import normalize_sparse_rows
from linkage.utils.sparse_top_k import compute_pair_products


@dataclass(frozen=True)
class LinkedUserFeatures:
    """Feature matrices in which row i belongs to the identity `keys[i]`."""

    keys: Array
    # Follow edges to the other linked users, and to all identities of the network.
    ties: csr_array
    contacts: csr_array
    groups: csr_array
    tags: csr_array

    @classmethod
    def from_network(cls, network: Network, keys: Array) -> LinkedUserFeatures:
        contacts = build_adjacency_matrix(network)[keys]
        groups = build_term_vectors(network, network, ["groups"]).source[keys]
        tags = build_term_vectors(network, network, ["tags"]).source[keys]
        return cls(keys, contacts[:, keys], contacts, groups.sign(), tags)

    def __len__(self) -> int:
        return len(self.keys)

    def compute_pair_features(self, left: Array, right: Array) -> dict[str, Array]:
        """Return the common contacts, common groups and tag cosine of each pair `left[i]`, `right[i]`."""
        contacts = compute_pair_products(self.contacts, self.contacts, left, right)
        groups = compute_pair_products(self.groups, self.groups, left, right)
        return {
            "common contacts": contacts.astype(np.int32),
            "common groups": groups.astype(np.int32),
            "tag similarity": compute_pair_products(self.tags, self.tags, left, right),
        }

    def build_behaviour_vectors(self, parameters: FriendParameters) -> csr_array:
        """Return rows whose dot product is the weighted sum of the cosines of contacts, tags and groups."""
        blocks = (
            (self.contacts, parameters.contact_weight),
            (self.tags, parameters.tag_weight),
            (self.groups, parameters.group_weight),
        )
        vectors = csr_array(hstack([normalize_sparse_rows(rows) * weight**0.5 for rows, weight in blocks]))
        vectors.eliminate_zeros()
        return vectors
