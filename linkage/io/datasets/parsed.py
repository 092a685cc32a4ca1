"""The result of parsing a layout: tables of text, each assigned to a network or to the pairs."""

from dataclasses import dataclass, field, replace
from pathlib import Path

import polars as pl

from linkage.dataset import NO_SPLIT, SIDES
from linkage.exceptions import InputError
from linkage.io.datasets.edges import read_edge_table
from linkage.io.datasets.posts import read_embedded_profiles, read_post_table, read_profile_table
from linkage.io.tables import schemas
from linkage.io.tables.raw import RawTable
from linkage.io.tables.table import ParsedTable

ID_COLUMNS = {"identities": ("id",), "edges": ("from", "to"), "posts": ("author",), "vectors": ("author",)}


@dataclass
class ParsedNetwork:
    name: str
    # The tables of each part, such as "edges".
    tables: dict[str, list[ParsedTable]] = field(default_factory=dict)
    # Profiles from a crawl. An identity may occur in them many times, or not at all.
    snapshots: list[ParsedTable] = field(default_factory=list)
    image_directory: Path | None = None
    load_images: bool = True
    profile_urls: tuple[str, ...] = ()

    def __bool__(self) -> bool:
        return bool(self.tables or self.snapshots)

    def add_table(self, part: str, table: ParsedTable) -> None:
        self.tables.setdefault(part, []).append(table)

    def merge(self, network: ParsedNetwork) -> None:
        """Add the tables of `network`."""
        for part, tables in network.tables.items():
            self.tables.setdefault(part, []).extend(tables)
        self.snapshots += network.snapshots

    def collect_values(self, column: str) -> pl.Series:
        """Return the distinct ids or usernames, as `column` selects, in the order of first occurrence."""
        profiles = [*self.tables.get("identities", []), *self.snapshots]
        values = [table.frame[column] for table in profiles if column in table]
        if column == "id" and "identities" not in self.tables:
            for part, tables in self.tables.items():
                values += [table.frame[name] for table in tables for name in ID_COLUMNS[part]]
        return pl.concat([pl.Series(dtype=pl.String), *values]).drop_nulls().unique(maintain_order=True)


@dataclass
class ParsedDataset:
    layout: str
    networks: dict[str, ParsedNetwork] = field(
        default_factory=lambda: {side: ParsedNetwork(side.title()) for side in SIDES}
    )
    truth: ParsedTable | None = None
    # The tables of each split. All have the column `split`.
    splits: dict[str, list[ParsedTable]] = field(default_factory=dict)
    # What the pairs contain on each side: "id" or "username".
    pairs_by: dict[str, str] = field(default_factory=lambda: dict.fromkeys(SIDES, "id"))
    # In published data, pairs may name identities outside the crawl, and split pairs may be absent from
    # the truth.
    is_published: bool = False
    synthetic: bool = False

    def add_split_table(self, name: str, role: str, table: ParsedTable) -> None:
        """Add `table` to the split `name`, as its train, valid or test pairs or, for "split", as all."""
        if name == NO_SPLIT:
            raise InputError(f"the name '{name}' means no split. Rename the file.", table.file)
        if role != "split":
            table = table.with_columns(pl.lit(role).alias("split"))
        self.splits.setdefault(name, []).append(table)

    def list_pair_tables(self) -> list[ParsedTable]:
        return [*filter(None, [self.truth]), *(table for tables in self.splits.values() for table in tables)]

    def swap_sides(self) -> None:
        self.networks = {"source": self.networks["target"], "target": self.networks["source"]}
        self.pairs_by = {"source": self.pairs_by["target"], "target": self.pairs_by["source"]}
        self.truth = self.truth and _swap_columns(self.truth)
        self.splits = {name: list(map(_swap_columns, tables)) for name, tables in self.splits.items()}


def _swap_columns(pairs: ParsedTable) -> ParsedTable:
    renames = {"source": "target", "target": "source"}
    names = {renames.get(column, column): name for column, name in pairs.column_names.items()}
    return replace(pairs, frame=pairs.frame.rename(renames).select(pairs.frame.columns), column_names=names)


def read_network_part(table: RawTable, part: str, *, with_profiles: bool = True) -> ParsedNetwork:
    """Read `table` as one `part` of a network, with the profiles inside its posts if `with_profiles`."""
    network = ParsedNetwork("")
    if part == "posts":
        posts = read_post_table(table)
        if with_profiles and (profiles := read_embedded_profiles(table, posts)):
            network.snapshots.append(profiles)
            posts = posts.exclude_unread_columns(
                {*profiles.column_names.values(), posts.column_names["author"].removesuffix("_str")}
            )
        network.add_table(part, posts)
    elif part == "edges":
        network.add_table(part, read_edge_table(table))
    elif part == "identities":
        network.add_table(part, read_profile_table(table))
    else:
        network.add_table(part, table.read(schemas.VECTORS))
    return network
