"""The parameters of the "friends" analysis."""

from dataclasses import dataclass

from linkage.analyses.base import AnalysisParameters
from linkage.parameters import parameter


@dataclass(frozen=True)
class FriendParameters(AnalysisParameters):
    top_k: int = parameter(
        20, "Recommendations per user", "Each user gets this many recommendations.", (1, 100)
    )
    alpha: float = parameter(
        0.5,
        "Walk probability (alpha)",
        "At each step, the random walk continues with this probability, and otherwise restarts.",
        (0, 0.95),
    )
    neighbours: int = parameter(
        20,
        "Similar users per step",
        "The walk can step to this many of a user's most similar users.",
        (1, 200),
    )
    contact_weight: float = parameter(
        0.5,
        "Weight of contacts",
        "Shared contacts have this weight, from 0 to 1, in the similarity of two users.",
        (0, 1),
    )
    tag_weight: float = parameter(
        0.5,
        "Weight of tags",
        "Shared tags have this weight, from 0 to 1, in the similarity of two users.",
        (0, 1),
    )
    group_weight: float = parameter(
        0.0,
        "Weight of groups",
        "Shared groups have this weight, from 0 to 1, in the similarity of two users.",
        (0, 1),
    )
    most_people: int = parameter(
        5000,
        "Maximum users",
        "If more users are linked, a random sample of this many gets recommendations.",
        (1, 1_000_000),
    )
