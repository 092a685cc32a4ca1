"""Answer a search query."""

import polars as pl

from datasets.models import Dataset, Identity
from datasets.search.backends import get_backend
from datasets.search.ranking import MAX_RESULTS, build_terms, fold_query, rank_matches
from linkage.dataset import SIDES


def find_identities(dataset: Dataset, query: str, side: str | None = None) -> list[Identity]:
    """Return the identities whose id is `query`, then the exact, prefix, substring and fuzzy name matches."""
    sides = [side] if side else list(SIDES)
    identities = Identity.objects.filter(dataset=dataset, side__in=sides)
    id_matches = list(identities.filter(id=query.strip()).order_by("pk"))
    folded_query = fold_query(query)
    if not folded_query:
        return id_matches
    candidate_pks = get_backend().find_candidates(dataset, folded_query, sides)
    candidates = list(dataset.get_identities().filter(pk__in=candidate_pks))
    names = pl.DataFrame(
        [(identity.id, identity.username or None, identity.name or None) for identity in candidates],
        dict.fromkeys(("id", "username", "name"), pl.String),
        orient="row",
    )
    name_matches = [candidates[index] for index in rank_matches(build_terms(names), folded_query)]
    return list(dict.fromkeys([*id_matches, *name_matches]))[:MAX_RESULTS]
