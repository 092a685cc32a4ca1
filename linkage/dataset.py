"""In-memory datasets. An identity is referenced by its key: its row index in its network's table."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Final

import polars as pl

from linkage.exceptions import InputError, quote_value
from linkage.parse_report import Note, ParseReport
from linkage.utils.pair_groups import compute_group_quantiles, label_connected_pairs

if TYPE_CHECKING:
    from scipy.sparse import csr_array

SIDES: Final = ("source", "target")
KEY_DTYPE = pl.UInt32()

PROFILE_SCHEMA = pl.Schema(
    {
        "id": pl.String(),
        "username": pl.String(),
        "name": pl.String(),
        "bio": pl.String(),
        "location": pl.String(),
        "image": pl.String(),
        "groups": pl.List(pl.String),
    }
)
EDGES_SCHEMA = pl.Schema({"from": KEY_DTYPE, "to": KEY_DTYPE, "weight": pl.Float64()})
POSTS_SCHEMA = pl.Schema(
    {
        "author": KEY_DTYPE,
        "time": pl.Datetime("us", "UTC"),
        "text": pl.String(),
        "tags": pl.List(pl.String),
        "image": pl.String(),
    }
)
VECTORS_SCHEMA = pl.Schema({"author": KEY_DTYPE, "vector": pl.List(pl.Float32), "image": pl.String()})
PAIRS_SCHEMA = pl.Schema({"source": KEY_DTYPE, "target": KEY_DTYPE})
TRUTH_SCHEMA = pl.Schema(
    {**PAIRS_SCHEMA, "status": pl.String(), "origin": pl.String(), "reason": pl.String()}
)
# A solution's candidates. A higher score is better.
RANKINGS_SCHEMA = pl.Schema({**PAIRS_SCHEMA, "score": pl.Float64()})

PROPOSED = "proposed"
CONFIRMED = "confirmed"
REJECTED = "rejected"
UNSURE = "unsure"
STATUSES = (PROPOSED, CONFIRMED, REJECTED, UNSURE)
# The reserved split name that selects no training pairs.
NO_SPLIT = "none"
# The split name that selects all confirmed pairs for training, unless the dataset has a split of that name.
ALL_CONFIRMED = "all-confirmed"
# Appended to the name of a split, this selects its validation split.
VALIDATION_SUFFIX = "-valid"
VALIDATION_FRACTION = 0.2


def conform_to_schema(frame: pl.DataFrame, schema: pl.Schema) -> pl.DataFrame:
    """Return `frame` with the columns and dtypes of `schema`, filling missing columns with nulls."""
    missing = (pl.lit(None, dtype).alias(name) for name, dtype in schema.items() if name not in frame.columns)
    return frame.with_columns(missing).select(schema.names()).cast(schema)


@dataclass(frozen=True)
class Network:
    """One social network of a dataset.

    Parameters
    ----------
    name : str
        The display name of the network.
    identities : polars.DataFrame
        One row per identity: the columns of `PROFILE_SCHEMA`, followed by any attribute columns.
    edges, posts, vectors : polars.DataFrame
        Tables that reference identities by key. They are empty by default.
    images : mapping of str to Path
        The file of each name that appears in an `image` column.
    profile_urls : tuple of str
        URL patterns such as "https://example.org/{username}". They are used to detect mentions in
        profiles, and are never fetched.
    """

    name: str
    identities: pl.DataFrame
    edges: pl.DataFrame = field(default_factory=EDGES_SCHEMA.to_frame)
    posts: pl.DataFrame = field(default_factory=POSTS_SCHEMA.to_frame)
    vectors: pl.DataFrame = field(default_factory=VECTORS_SCHEMA.to_frame)
    images: Mapping[str, Path] = field(default_factory=dict)
    profile_urls: tuple[str, ...] = ()

    @classmethod
    def create_empty(cls, name: str) -> Network:
        """Return a network without identities, which is the target of a single-network dataset."""
        return cls(name, PROFILE_SCHEMA.to_frame())

    def __len__(self) -> int:
        return self.identities.height

    @property
    def attributes(self) -> list[str]:
        """The names of the columns of `identities` that are not in `PROFILE_SCHEMA`."""
        return self.identities.columns[len(PROFILE_SCHEMA) :]

    def build_adjacency_matrix(self) -> csr_array:
        """Return the directed adjacency matrix, whose entry [i, j] is the weight of the edge from i to j."""
        from scipy.sparse import csr_array

        endpoints = self.edges["from"].to_numpy(), self.edges["to"].to_numpy()
        return csr_array((self.edges["weight"].fill_null(1).to_numpy(), endpoints), (len(self), len(self)))


@dataclass(frozen=True)
class Split:
    """A division of the true pairs into training and test pairs.

    Parameters
    ----------
    name : str
        The name of the split.
    training : polars.DataFrame
        The `source` and `target` keys of the pairs that a method may use, including `validation`.
    test_list : polars.DataFrame, optional
        The test pairs. By default, the confirmed pairs outside `training` are tested.
    validation : polars.DataFrame
        The subset of `training` that is marked `valid`.
    """

    name: str
    training: pl.DataFrame
    test_list: pl.DataFrame | None = None
    validation: pl.DataFrame = field(default_factory=PAIRS_SCHEMA.to_frame)

    @classmethod
    def from_roles(cls, name: str, pairs: pl.DataFrame) -> Split:
        """Build a split from `pairs`, whose column `split` is "train", "valid" or "test"."""

        def select_pairs(*roles: str) -> pl.DataFrame:
            return pairs.filter(pl.col("split").is_in(roles)).select(SIDES)

        test_pairs = select_pairs("test")
        test_list = test_pairs if test_pairs.height else None
        return cls(name, select_pairs("train", "valid"), test_list, select_pairs("valid"))

    @classmethod
    def from_confirmed_pairs(cls, name: str, truth: pl.DataFrame) -> Split:
        """Build a split that trains on all confirmed pairs of `truth`, and has no test pairs."""
        return cls(name, truth.filter(status=CONFIRMED).select(SIDES).sort(SIDES), PAIRS_SCHEMA.to_frame())

    def derive_validation_split(self) -> Split:
        """Return a split that tests on the validation pairs, and trains on the other training pairs.

        If no pair is marked `valid`, a fixed random fifth of the training pairs is held out. Raises
        InputError if they are too few for that.
        """
        pairs = self.training.sort(SIDES)
        validation = self.validation.sort(SIDES)
        if validation.is_empty() and pairs.height:
            quantiles = compute_group_quantiles(label_connected_pairs(pairs), seed=0)
            validation = pairs.filter(quantiles < VALIDATION_FRACTION)
        if validation.is_empty():
            raise InputError(
                f"The split {quote_value(self.name)} has too few training pairs ({pairs.height}) "
                "to hold out validation pairs."
            )
        training = pairs.join(validation, on=SIDES, how="anti", maintain_order="left")
        return Split(self.name + VALIDATION_SUFFIX, training, validation)

    def to_roles(self) -> pl.DataFrame:
        """Return the pairs in the format that `from_roles` reads."""
        pairs_by_role = {
            "train": self.training.join(self.validation, on=SIDES, how="anti", maintain_order="left"),
            "valid": self.validation,
            "test": PAIRS_SCHEMA.to_frame() if self.test_list is None else self.test_list,
        }
        return pl.concat(pairs.with_columns(split=pl.lit(role)) for role, pairs in pairs_by_role.items())


@dataclass(frozen=True)
class Dataset:
    """Two networks with their ground truth and splits.

    Parameters
    ----------
    source, target : Network
        The networks to link.
    truth : polars.DataFrame
        The `source` and `target` keys of each known pair, with its `status`, `origin` and `reason`.
    splits : dict of str to Split
        The splits by name.
    synthetic : bool
        Whether the dataset was generated.
    notes : tuple of Note
        The content that the reader skipped.
    reading : ParseReport, optional
        How the reader interpreted each file.
    """

    source: Network
    target: Network
    truth: pl.DataFrame = field(default_factory=TRUTH_SCHEMA.to_frame)
    splits: dict[str, Split] = field(default_factory=dict)
    synthetic: bool = False
    notes: tuple[Note, ...] = ()
    reading: ParseReport | None = None

    @property
    def networks(self) -> dict[str, Network]:
        """The two networks by side."""
        return {"source": self.source, "target": self.target}

    def get_split(self, name: str | None = None) -> Split | None:
        """Return the split that `resolve_split_name` selects for `name`, or None if it selects none."""
        if name == ALL_CONFIRMED and name not in self.splits:
            return Split.from_confirmed_pairs(name, self.get_known_truth())
        if (
            name
            and name not in self.splits
            and (base := self.splits.get(name.removesuffix(VALIDATION_SUFFIX)))
        ):
            return base.derive_validation_split()
        resolved_name = resolve_split_name(list(self.splits), name)
        return self.splits[resolved_name] if resolved_name else None

    def get_known_truth(self) -> pl.DataFrame:
        """Return `truth`, and as confirmed pairs those that only a split lists."""
        listed = (split.to_roles().select(SIDES) for split in self.splits.values())
        return add_listed_pairs(self.truth, pl.concat([PAIRS_SCHEMA.to_frame(), *listed]))

    def with_ids(self, pairs: pl.DataFrame) -> pl.DataFrame:
        """Replace keys with identity ids.

        Parameters
        ----------
        pairs : polars.DataFrame
            A frame with keys in the columns `source` and `target`.

        Returns
        -------
        polars.DataFrame
            `pairs` with ids in those two columns.
        """
        return pairs.with_columns(
            pl.lit(network.identities["id"]).gather(pl.col(side)).alias(side)
            for side, network in self.networks.items()
        )


def add_listed_pairs(truth: pl.DataFrame, listed_pairs: pl.DataFrame) -> pl.DataFrame:
    """Return `truth`, and as confirmed pairs those of the splits' `listed_pairs` that it does not mention."""
    missing = listed_pairs.unique().join(truth, on=SIDES, how="anti").sort(SIDES)
    return pl.concat([truth, conform_to_schema(missing.with_columns(status=pl.lit(CONFIRMED)), truth.schema)])


def resolve_split_name(names: list[str], requested: str | None) -> str | None:
    """Return `requested`, which defaults to the only entry of `names`, or None for no split.

    Raises InputError if `requested` is unknown, or if it is omitted and there are several `names`.
    """
    choices = ", ".join([*names, NO_SPLIT])
    if requested == NO_SPLIT:
        return None
    if requested and requested not in names:
        raise InputError(f"The dataset has no split {quote_value(requested)}. Choose one of: {choices}.")
    if not requested and len(names) > 1:
        raise InputError(
            f"The dataset has several splits. Set split to the one used for training: {choices}."
        )
    return requested or next(iter(names), None)
