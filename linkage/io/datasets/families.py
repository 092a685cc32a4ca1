"""The benchmark families whose file names fix the meaning of their files. To add one, add it to FAMILIES."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

# The role of a file that the reader of another file uses.
SIDE_FILE = "side file"


@dataclass(frozen=True)
class FileRule:
    """The meaning of the files whose path ends with `pattern`."""

    pattern: str
    # [NETWORK/]ROLE as in Corrections, or [SPLIT/]ROLE. It may refer to the groups of `pattern`.
    role: str
    columns: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Family:
    name: str
    # Patterns that identify the family. Each must match a file.
    signature: tuple[str, ...]
    # The first rule that matches a file applies. A file without a rule is read like any other.
    rules: tuple[FileRule, ...] = ()
    # The encoding of the files that are not UTF-8.
    encoding: str | None = None

    def find_rule(self, file: str) -> FileRule | None:
        """Return the rule for `file`, with the groups in its role expanded."""
        for rule in self.rules:
            if match := _match_path(rule.pattern, file):
                return FileRule(rule.pattern, match.expand(rule.role), rule.columns)
        return None


def _match_path(pattern: str, file: str) -> re.Match[str] | None:
    return re.search(rf"(?i)(?:^|/)(?:{pattern})(?:\.txt|\.tsv|\.csv)?(?:\.gz)?$", file)


_TRIPLES = ("(rel_)?triples_1", "(rel_)?triples_2")
_KNOWLEDGE_GRAPH_RULES = (
    FileRule(r"(?:rel_)?triples_([12])", r"kg\1/edges", {"from": "1", "to": "3"}),
    FileRule(r"ent_ids_([12])", r"kg\1/identities", {"id": "1", "username": "2"}),
    FileRule(r"\d+_\d+fold/(\d+)/(train|valid|test)_links", r"fold-\1/\2"),
    FileRule(r"(train|valid|test)_links", r"\1"),
    FileRule(r"sup_ent_ids|sup_pairs", "train"),
    FileRule(r"ref_ent_ids|ref_pairs|ill_ent_ids|ent_links|ent_ills", "truth"),
    FileRule(r"[^/]*(attr|rel_ids|_r_ids|rel_links|vector|trans)[^/]*", "skip"),
)

FAMILIES = (
    Family(
        "knowledge graphs",
        (*_TRIPLES, "sup_ent_ids|sup_pairs"),
        (FileRule("ref_ent_ids|ref_pairs", "test"), *_KNOWLEDGE_GRAPH_RULES),
    ),
    Family("knowledge graphs", _TRIPLES, _KNOWLEDGE_GRAPH_RULES),
    Family("Magellan tables", ("tableA", "tableB"), (FileRule("table[AB]", "identities"),)),
    Family(
        "Leipzig tables",
        (r"[^/]*perfect_?mapping",),
        (FileRule(r"[^/]*perfect_?mapping", "truth"), FileRule(r"[^/]*\.csv", "identities")),
        encoding="latin-1",
    ),
    Family(
        "GraphSAGE files",
        (r"([^/]*-)?G\.json",),
        (
            FileRule(r"([^/]*-)?(id2idx\.json|id_map\.json|feats\.npy)", SIDE_FILE),
            FileRule(r"([^/]*-)?(class_map\.json|walks)|[^/]*\.(npy|mat)", "skip"),
        ),
    ),
    Family(
        "DeepLink files",
        ("trainConnect", "testConnect"),
        (
            FileRule(r"([^/]+)_model\.vocab", r"\1/identities", {"id": "1"}),
            FileRule(r"trainConnect_[^/]+", "skip"),
        ),
    ),
    Family(
        "a multiplex network",
        (r"[^/]*multiplex\.edges",),
        (
            FileRule(
                r"[^/]*multiplex\.edges",
                "multiplex/edges",
                {"layer": "1", "from": "2", "to": "3", "weight": "4"},
            ),
            FileRule(r"[^/]*nodes", "multiplex/identities"),
            FileRule(r"[^/]*layers", SIDE_FILE),
            FileRule(r"[^/]*(layout|config)", "skip"),
        ),
    ),
    Family(
        "KONECT files",
        (r"out\.[^/]+", r"meta\.[^/]+"),
        (FileRule(r"out\.([^/]+)", r"\1/edges"), FileRule(r"(meta|ent|rel)\.[^/]+", "skip")),
    ),
)
_NO_FAMILY = Family("", ())


def detect_family(files: Iterable[str]) -> Family:
    """Return the family whose signature `files` match, or a family without a name and without rules."""
    files = list(files)
    for family in FAMILIES:
        if all(any(_match_path(pattern, file) for file in files) for pattern in family.signature):
            return family
    return _NO_FAMILY


def is_graphsage_copy(file: str, files: Iterable[str]) -> bool:
    """Return whether `file` is in networkAlignment's edgelist/, which duplicates graphsage/G.json."""
    match = re.fullmatch(r"(.*/)?edgelist/[^/]+", file)
    return bool(match and f"{match[1] or ''}graphsage/G.json" in files)
