"""Extract role hints and network names from the names of files and array variables."""

import re

_ROLE_WORDS = {
    "train": "train training seed seeds pos",
    "valid": "valid validation val dev",
    "test": "test testing",
    "truth": "truth groundtruth gndtruth gnd gt anchor anchors map mapping pairs matches alignment qrels",
    "edges": "edge edges edgelist following follows followers friends friendships relations adj adjacency",
    "identities": "node nodes identities users profiles accounts usernames names vertices",
    "posts": "post posts tweets statuses messages timeline timelines submissions comments",
    "vectors": "vectors",
}
_ROLE_BY_WORD = {word: role for role, words in _ROLE_WORDS.items() for word in words.split()}
_GENERIC_WORD = re.compile(
    "csv|tsv|txt|jsonl|ndjson|json|parquet|xlsx|gz|graphml|gexf"
    "|gml|adjlist|xml|number|raw|dat|data|list|index|part"
)
_NON_MATCH_WORD = re.compile(
    r"(hard)?neg(ative)?s?|non?|not|false|wrong|incorrect|different|rejected|decoys?|impost[eo]rs?"
    r"|(non?|un|mis)(match|anchor|link|align|pair)\w*|nondup\w*"
)
# A camel-case part, a run of letters, or a run of digits.
_WORD = re.compile(r"[^\W\d_A-Z]+|[A-Z]+[^\W\d_A-Z]*|\d+")
# Pairs of words whose first member denotes the first of two networks.
_ORDERED_WORDS = {
    tuple(pair.split("/"))
    for pair in ("source/target", "src/tgt", "src/dst", "left/right", "s/t", "1/2", "0/1", "a/b")
}


def split_words(name: str) -> list[str]:
    """Return the lower-case words of `name`: "trainLinks_2" gives train, links and 2."""
    return [word.casefold() for word in _WORD.findall(name)]


def get_role_hints(name: str) -> set[str]:
    """Return the roles that the words of `name` suggest."""
    return {_ROLE_BY_WORD[word] for word in split_words(name) if word in _ROLE_BY_WORD}


def get_pair_role(hints: set[str]) -> str:
    """Return the most specific pair role in `hints`: groundtruth.foldtrain.test contains test pairs."""
    return next((role for role in ("valid", "test", "train") if role in hints), "truth")


def is_non_match_name(path: str) -> bool:
    """Return whether `path` denotes negative pairs, as test_neg.csv and negative/test.csv do."""
    *directories, name = path.split("/")
    words = [*split_words(name), *("".join(split_words(extract_network_name(part))) for part in directories)]
    return any(map(_NON_MATCH_WORD.fullmatch, words))


def extract_network_name(name: str, *, keep_digits: bool = True) -> str:
    """Return `name` without the words for roles and file types: flickr.edges.txt gives "flickr"."""

    def filter_word(match: re.Match[str]) -> str:
        word = match[0].casefold()
        is_generic = word in _ROLE_BY_WORD or _GENERIC_WORD.fullmatch(word)
        return "" if is_generic or (word.isdigit() and not keep_digits) else match[0]

    return re.sub(r"^[\W_]+|[\W_]+$", "", _WORD.sub(filter_word, name))


def find_first_by_name(names: list[str]) -> str | None:
    """Return the one of two `names` that denotes the first network, as with net1 and net2."""
    for first, second in (names, names[::-1]):
        left = split_words(first)
        right = split_words(second)
        differences = [pair for pair in zip(left, right, strict=False) if pair[0] != pair[1]]
        if len(left) == len(right) and len(differences) == 1 and differences[0] in _ORDERED_WORDS:
            return first
    return None


def find_first_mentioned(names: list[str], text: str) -> str | None:
    """Return the earlier of two `names` if `text` contains both, as flickr-lastfm.map does."""
    words = f" {' '.join(split_words(text))} "
    # Spaces are optional, so that LastFM matches lastfm.
    matches = {name: re.search(f" {' ?'.join(''.join(split_words(name)))} ", words) for name in names}
    offsets = {name: match.start() for name, match in matches.items() if match}
    return min(offsets, key=offsets.__getitem__) if len(offsets) == len(names) else None
