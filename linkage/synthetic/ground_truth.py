"""Decide which identities are true pairs, and which signals each pair shares."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.random import Generator
from numpy.typing import NDArray

from linkage.dataset import CONFIRMED, KEY_DTYPE, SIDES, TRUTH_SCHEMA, Split, conform_to_schema
from linkage.synthetic.sampling import Indices

# The pair types, which the ground truth records as each pair's `reason`.
ALL_SIGNALS = "all signals"
NAME_ONLY = "name only"
CONTENT_ONLY = "content only"
NETWORK_ONLY = "network only"

_PAIR_TYPE_PROBABILITIES = {ALL_SIGNALS: 0.4, NAME_ONLY: 0.22, CONTENT_ONLY: 0.22, NETWORK_ONLY: 0.16}
_PAIRED_FRACTION = 0.6
_TRAINING_FRACTION = 0.2
# The fraction of ALL_SIGNALS pairs in which one bio mentions the other account.
_MENTION_FRACTION = 0.12
_MAX_WITHHELD_PAIRS = 6


@dataclass(frozen=True)
class Alignment:
    """Assigns a source and a target to each slot. They are a true pair if the slot has a pair type."""

    # For each side, the slot of each key.
    slots: dict[str, Indices]
    # For each slot, its pair type, or "" for two unrelated identities.
    pair_types: NDArray[np.str_]
    # For each slot, the side whose bio mentions the other account, or "".
    mentioning_sides: NDArray[np.str_]
    # The slots of pairs that are omitted from the ground truth, for a curator to find by their bios.
    withheld_slots: Indices

    def get_personas(self, side: str, pair_type: str = ALL_SIGNALS) -> Indices:
        """Return the persona from which each identity of `side` takes the signal that `pair_type` shares.

        A target that does not share this signal with its source has a separate persona.
        """
        slots = self.slots[side]
        if side == "source":
            return slots
        is_shared = np.isin(self.pair_types[slots], (ALL_SIGNALS, pair_type))
        return np.where(is_shared, slots, slots + len(slots))

    def get_keys(self, side: str) -> Indices:
        """Return the key of the identity of `side` in each slot."""
        return np.argsort(self.slots[side])

    def build_truth(self) -> pl.DataFrame:
        """Return the true pairs that are not withheld."""
        slots = np.setdiff1d(np.flatnonzero(self.pair_types != ""), self.withheld_slots)
        pairs = pl.DataFrame({side: pl.Series(self.get_keys(side)[slots], dtype=KEY_DTYPE) for side in SIDES})
        truth = pairs.with_columns(status=pl.lit(CONFIRMED), reason=pl.Series(self.pair_types[slots]))
        return conform_to_schema(truth, TRUTH_SCHEMA).sort(SIDES)


def generate_alignment(rng: Generator, identity_count: int) -> Alignment:
    """Return a random alignment of two networks with `identity_count` identities each."""
    paired_slots = rng.permutation(identity_count)[: round(_PAIRED_FRACTION * identity_count)]
    pair_types = np.full(identity_count, "", "U20")
    pair_types[paired_slots] = rng.choice(
        list(_PAIR_TYPE_PROBABILITIES), len(paired_slots), p=list(_PAIR_TYPE_PROBABILITIES.values())
    )
    all_signal_slots = paired_slots[pair_types[paired_slots] == ALL_SIGNALS]
    mention_slots = all_signal_slots[: round(_MENTION_FRACTION * len(all_signal_slots))]
    mentioning_sides = np.full(identity_count, "", "U6")
    mentioning_sides[mention_slots] = rng.choice(SIDES, len(mention_slots))
    slots = {side: rng.permutation(identity_count) for side in SIDES}
    withheld_slots = mention_slots[: min(_MAX_WITHHELD_PAIRS, len(mention_slots) // 4)]
    return Alignment(slots, pair_types, mentioning_sides, withheld_slots)


def generate_split(rng: Generator, truth: pl.DataFrame) -> Split:
    """Return a random split of `truth` into training and test pairs, named "default"."""
    is_training = pl.Series(rng.permutation(truth.height) < round(_TRAINING_FRACTION * truth.height))
    roles = truth.with_columns(split=pl.when(is_training).then(pl.lit("train")).otherwise(pl.lit("test")))
    return Split.from_roles("default", roles)
