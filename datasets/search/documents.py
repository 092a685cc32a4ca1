"""The search server's document for an identity, and the query that ranks as `ranking.rank_matches` does."""

from typing import Any, NamedTuple

from django_elasticsearch_dsl import Document, fields
from django_elasticsearch_dsl.registries import registry
from elasticsearch.dsl import analyzer, tokenizer

from datasets.models import Identity
from datasets.search.ranking import EXACT, FUZZY, MAX_TERM_LENGTH, PREFIX, SUBSTRING, get_max_edits


class IndexEntry(NamedTuple):
    """An identity with its search terms. Linky folds them, so that both back ends match the same text."""

    pk: int
    side: str
    terms: list[str]


def _build_ngram_field(name: str, min_length: int, max_length: int) -> Any:
    ngram_tokenizer = tokenizer(name, "ngram", min_gram=min_length, max_gram=max_length)
    return fields.TextField(analyzer=analyzer(name, tokenizer=ngram_tokenizer), norms=False)


@registry.register_document
class IdentityDocument(Document):
    """The mapping of an index. `serial` is the identity's primary key."""

    serial = fields.LongField()
    side = fields.KeywordField()
    # Nested, so that the score can use the length of the matching term.
    terms = fields.NestedField(
        properties={
            "text": fields.KeywordField(
                fields={
                    "pairs": _build_ngram_field("pairs", 1, 2),
                    "triples": _build_ngram_field("triples", 3, 3),
                }
            ),
            "brevity": fields.IntegerField(),
        }
    )

    class Index:
        name = "linky-*"
        # No replica is needed, since an index can be rebuilt from the database.
        settings = {"number_of_shards": 1, "number_of_replicas": 0}

    class Django:
        model = Identity

    def prepare(self, entry: IndexEntry) -> dict[str, Any]:
        # The inherited method returns empty documents with version 9.4 or later of the client.
        terms = [{"text": term, "brevity": MAX_TERM_LENGTH - len(term)} for term in entry.terms]
        return {"serial": entry.pk, "side": entry.side, "terms": terms}


def build_ranking_query(query: str) -> dict[str, Any]:
    """Return a query that scores each identity by its best term: by match type, then by shortest term."""
    clauses: dict[int, dict[str, Any]] = {
        EXACT: {"term": {"terms.text": query}},
        PREFIX: {"prefix": {"terms.text": query}},
    }
    if len(query) < 3:
        clauses[SUBSTRING] = {"term": {"terms.text.pairs": query}}
    else:
        clauses[SUBSTRING] = {"match_phrase": {"terms.text.triples": query}}
    for edit_count in range(1, get_max_edits(query) + 1):
        # The default rewrite method would expand to at most 50 terms.
        options = {"value": query, "fuzziness": edit_count, "rewrite": "constant_score"}
        clauses[FUZZY + edit_count] = {"fuzzy": {"terms.text": options}}
    # The boosts differ by more than any brevity, which therefore only breaks ties within a match type.
    boost_step = MAX_TERM_LENGTH + 1
    scored_clauses = [
        {"constant_score": {"filter": clause, "boost": (max(clauses) + 1 - match_type) * boost_step}}
        for match_type, clause in clauses.items()
    ]
    function_score = {
        "query": {"dis_max": {"queries": scored_clauses}},
        "field_value_factor": {"field": "terms.brevity", "missing": 0},
        "boost_mode": "sum",
    }
    return {"nested": {"path": "terms", "score_mode": "max", "query": {"function_score": function_score}}}
