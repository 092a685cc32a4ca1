"""The search back end that needs no server: it reads a dataset's names once, and scans them in memory."""

from uuid import UUID

import polars as pl

from datasets.cache import evict_stale_entries, get_or_load
from datasets.jobs import Attempt
from datasets.models import Dataset
from datasets.search.backends.base import SearchBackend
from datasets.search.ranking import build_terms, rank_matches
from datasets.storage.identities import read_identity_columns
from datasets.storage.networks import get_derived_frame
from linkage import InputError
from linkage.dataset import PROFILE_SCHEMA, conform_to_schema


class DatabaseBackend(SearchBackend):
    """Scans the terms that each web process caches."""

    has_index = False

    def find_candidates(self, dataset: Dataset, query: str, sides: list[str]) -> list[int]:
        return rank_matches(pl.concat(get_or_load(read_terms, dataset, side) for side in sides), query)

    def build_index(self, attempt: Attempt) -> None:
        attempt.mark_done()

    def drop_index(self, dataset_id: UUID) -> None:
        evict_stale_entries()

    def reconcile_indexes(self) -> list[UUID]:
        return []

    def drop_all_indexes(self) -> None:
        raise InputError("There is no index to rebuild, since ELASTICSEARCH_URL is not set.")


def read_terms(dataset: Dataset, side: str) -> pl.DataFrame:
    """Return the search terms of the identities on `side`, with each identity's primary key in `row`."""

    def build_frame() -> pl.DataFrame:
        names = read_identity_columns(dataset, side, ["username", "name"])
        terms = build_terms(conform_to_schema(names, PROFILE_SCHEMA))
        return terms.with_columns(row=names["key"].gather(terms["row"]))

    terms = get_derived_frame(dataset, side, "terms", build_frame)
    return terms.with_columns(pl.col("row").cast(pl.Int64) + dataset.get_first_pk(side)).rechunk()
