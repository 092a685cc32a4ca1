"""Options that tell the readers what a file does not state. Each field is also a flag and a REST field."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from linkage.exceptions import InputError, quote_value

NETWORK_PARTS = ("identities", "edges", "posts", "vectors")
SPLIT_PARTS = ("train", "valid", "test")
PAIR_ROLES = ("truth", *SPLIT_PARTS)
ROLES = (*NETWORK_PARTS, "adjacency", *PAIR_ROLES, "split", "skip")
CORRECTION_CHOICES = {
    "pairs_by": ("id", "username"),
    "count_from": (0, 1),
    "dates": ("day-first", "month-first"),
    "encoding": ("latin-1", "cp1250", "cp1251", "cp1252", "gb18030", "big5", "shift-jis", "euc-kr"),
}
SOLUTION_CHOICES = {
    "order": {
        "ids": "row i is the id i, counting from 0",
        "ids-from-1": "row i is the id i, counting from 1",
        "dataset": "rows are in the order of the dataset's identities",
    },
    "rows": {"source": "a row for each source", "target": "a row for each target"},
    "cells": {
        "scores": "a matrix holds scores",
        "ranks": "a matrix holds the rank of each target",
        "indices": "a matrix lists each source's targets, best first",
    },
    "similarity": {"cosine": "cosine", "dot": "dot product", "euclidean": "Euclidean distance"},
}
_MAX_CHOICES_LISTED = 20


@dataclass(frozen=True)
class Corrections:
    """Options for reading a dataset.

    Parameters
    ----------
    source, target : str, optional
        The networks, or the layers of a multiplex network, by the names that the files give them.
    roles : mapping of str to str
        What a file or an array variable contains, as ROLE or NETWORK/ROLE.
    columns : mapping of str to str
        For COLUMN or FILE:COLUMN, the name, dotted path or number of the file's column. An empty string
        means that the column is not read.
    pairs_by : {"id", "username"}, optional
        What the true pairs contain.
    count_from : {0, 1}, optional
        The number of an array's first node.
    dates : {"day-first", "month-first"}, optional
        How to read a date such as 01/02/2024.
    encoding : str, optional
        The encoding of the text files that are not UTF-8 or UTF-16, such as "latin-1".

    Raises
    ------
    InputError
        If a value is not one of its choices.
    """

    source: str | None = None
    target: str | None = None
    roles: Mapping[str, str] = field(default_factory=dict)
    columns: Mapping[str, str] = field(default_factory=dict)
    pairs_by: str | None = None
    count_from: int | None = None
    dates: str | None = None
    encoding: str | None = None

    def __post_init__(self) -> None:
        for name, choices in CORRECTION_CHOICES.items():
            check_choice(getattr(self, name), (None, *choices), name)
        for role in self.roles.values():
            check_choice(role.rpartition("/")[2], ROLES, "A role")

    def get_role(self, name: str) -> tuple[str, str]:
        """Return the network and the role that `roles` assigns to `name`. Either may be empty."""
        network, _, role = self.roles.get(name, "").rpartition("/")
        return network, role

    def check_role_names(self, names: Iterable[str]) -> None:
        """Raise InputError if `roles` mentions a file or variable that is not in `names`."""
        existing = list(names)
        for name in self.roles:
            check_choice(name, existing, "The file or variable of a role")


@dataclass(frozen=True)
class SolutionOptions:
    """Options for reading a solution. `read_solution` documents them."""

    lower_is_better: bool = False
    columns: Mapping[str, str] = field(default_factory=dict)
    order: str | None = None
    rows: str | None = None
    cells: str | None = None
    variable: str | None = None
    similarity: str = "cosine"

    def __post_init__(self) -> None:
        for name, choices in SOLUTION_CHOICES.items():
            check_choice(getattr(self, name), (None, *choices), name)


def check_choice(value: object, choices: Iterable[object], parameter: str) -> None:
    """Raise InputError, naming `parameter`, unless `value` is one of `choices`."""
    allowed = list(choices)
    if value not in allowed:
        names = [str(choice) for choice in allowed if choice is not None][:_MAX_CHOICES_LISTED]
        raise InputError(f"{parameter} must be one of {', '.join(names)}, got {quote_value(value)}.")
