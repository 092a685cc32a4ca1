"""The types of table that Linky reads, and the column names and headerless shapes that identify them."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

# For each column of a file without a header: its meaning ("" if ignored), and a test of its sample cells.
HeaderlessShape = tuple[tuple[str, Callable[[Sequence[str]], bool]], ...]

NUMBER = r"[-+]?(\d+[.,]?\d*|\.\d+)([eE][-+]?\d+)?"


@dataclass(frozen=True)
class ColumnSchema:
    """The columns of one type of table."""

    # The normalized names of each column. "/" separates tiers, and a match in an earlier tier wins.
    # A column without names is read only on request.
    columns: dict[str, str]
    required: tuple[str, ...]
    # Names for the required columns that identify them only in combination.
    alternatives: tuple[dict[str, str], ...] = ()
    headerless: tuple[HeaderlessShape, ...] = ()
    keep_other_columns: bool = False
    # Restricts nested records to the fields under this path, such as "user.".
    prefix: str = ""


def normalize_name(name: str) -> str:
    """Return a column name in lower case, without separators."""
    return re.sub(r"[\W_]+", "", name.casefold())


def match_all(pattern: str) -> Callable[[Sequence[str]], bool]:
    """Return a test of whether every cell matches `pattern`, ignoring case."""
    return lambda cells: all(re.fullmatch(pattern, cell, re.IGNORECASE) for cell in cells)


_ANY = match_all("(?s:.*)")
_TREC_CONSTANT = ("", match_all("q?0"))
_FIRST = "source / sourceid src srcid sourceuser sourcenode node1 user1 id1 nodea usera ida"
_SECOND = "target / targetid tgt tgtid dst targetuser targetnode node2 user2 id2 nodeb userb idb"
_PAIR = {
    "source": f"{_FIRST} query queryid qid ltableid leftid",
    "target": f"{_SECOND} candidate candidateid docid rtableid rightid",
}
_PAIR_SHAPE = (("source", _ANY), ("target", _ANY))
_SPLIT = "split / set partition"
_LABEL = "label / match ismatch same issame y gold relevance rel grade"
_AUTHOR = (
    "author / useridstr authoridstr / authorid userid accountid uid ownerid owneruserid / user owner"
    " / username screenname userscreenname"
)
_TIME = (
    "time / createdutc createdat / datetime timestamp created creationdate creationtimestamp / date"
    " / postedat / publishedat / posttime / postdate"
)
_IMAGE = "image / avatar picture photo profileimage"

IDENTITIES = ColumnSchema(
    {
        # An API provides id_str beside id, because the number may have been rounded.
        "id": "idstr / id / userid uid accountid node nodeid",
        "username": "username / screenname handle login nickname nodelabel",
        "name": "name / displayname fullname realname",
        "bio": "bio / description about aboutme biography",
        "location": "location",
        "image": _IMAGE,
        "groups": "groups",
    },
    required=("id",),
    keep_other_columns=True,
)
EDGES = ColumnSchema(
    {
        "from": f"from / {_FIRST} fromid fromnodeid follower followerid head",
        "to": f"to / {_SECOND} toid tonodeid followee followeeid tail",
        "weight": "weight / edgeweight",
        "direction": "direction directed isdirected undirected mutual ismutual reciprocal bidirectional",
        "layer": "layer layerid",
    },
    required=("from", "to"),
    alternatives=(
        {"from": "user userid", "to": "friend friendid followee followeeid followingid"},
        {"from": "follower followerid", "to": "user userid"},
    ),
    headerless=(
        (("from", _ANY), ("to", _ANY)),
        (("from", _ANY), ("to", _ANY), ("weight", match_all(NUMBER))),
    ),
)
POSTS = ColumnSchema(
    {
        "author": _AUTHOR,
        "time": _TIME,
        "text": "text / fulltext / content body message tweet caption / selftext tweettext rawcontent",
        "tags": "tags / hashtags entitieshashtagstext entitieshashtagstag tagsname",
        "extended_tags": "extendedtweetentitieshashtagstext",
        "image": _IMAGE,
        **dict.fromkeys(("title", "selftext", "html", "full_text", "extended_text", "date", "timezone"), ""),
    },
    required=("author",),
)
VECTORS = ColumnSchema(
    {"author": _AUTHOR, "vector": "vector / embedding", "image": "image"}, required=("author", "vector")
)
TRUTH = ColumnSchema(
    {
        **_PAIR,
        "split": _SPLIT,
        "status": "status",
        "label": _LABEL,
        "origin": "origin",
        "reason": "reason / note why",
    },
    required=("source", "target"),
    headerless=(
        _PAIR_SHAPE,
        (*_PAIR_SHAPE, ("label", match_all(r"-?[01](\.0)?|true|false|yes|no"))),
        (*_PAIR_SHAPE, ("split", match_all(r"train(ing)?|test(ing)?|val(id(ation)?)?|dev"))),
        # TREC's relevance judgements (qrels).
        (("source", _ANY), _TREC_CONSTANT, ("target", _ANY), ("label", match_all(r"-?\d+"))),
    ),
)
SPLIT = ColumnSchema({**_PAIR, "split": _SPLIT, "label": _LABEL}, required=("source", "target", "split"))
SOLUTION = ColumnSchema(
    {
        **_PAIR,
        "score": "score / similarity sim probability prob confidence",
        "distance": "distance / dist",
        "rank": "rank / ranking position",
    },
    required=("source", "target"),
    headerless=(
        (*_PAIR_SHAPE, ("score", _ANY)),
        # A TREC run.
        (("source", _ANY), _TREC_CONSTANT, ("target", _ANY), ("rank", _ANY), ("score", _ANY), ("", _ANY)),
    ),
)

SCHEMAS_BY_ROLE = {
    "identities": IDENTITIES,
    "edges": EDGES,
    "posts": POSTS,
    "vectors": VECTORS,
    **dict.fromkeys(("truth", "train", "valid", "test"), TRUTH),
    "split": SPLIT,
}
KNOWN_NAMES = {
    name
    for schema in (*SCHEMAS_BY_ROLE.values(), SOLUTION)
    for columns in (schema.columns, *schema.alternatives)
    for names in columns.values()
    for name in names.replace("/", " ").split()
}
