"""The parameters of the "communities" analysis."""

from dataclasses import dataclass

from linkage.analyses.base import AnalysisParameters
from linkage.parameters import parameter


@dataclass(frozen=True)
class CommunityParameters(AnalysisParameters):
    topics: int = parameter(50, "Topics", "The topic model (LDA) has this many topics.", (2, 200))
    interval_days: int = parameter(
        0,
        "Interval length (days)",
        "Posts are grouped into intervals of this many days. With 0, the length is chosen to give about "
        "60 intervals.",
        (0, 366),
    )
    most_intervals: int = parameter(
        120,
        "Maximum intervals",
        "Only the busiest run of this many consecutive intervals is analysed.",
        (2, 500),
    )
    most_people: int = parameter(
        10_000, "Maximum users", "Only this many of the most active users are analysed.", (2, 20_000)
    )
    condition: str = parameter(
        "threshold",
        "Shared-interest condition",
        "With threshold, users share a topic if it makes up at least 0.1 of each one's posts. With band, "
        "these fractions must also differ by less than 0.1.",
        choices=("threshold", "band"),
    )
    window: int = parameter(
        8,
        "Maximum intervals per region",
        "A region, which is a set of users who share topics at the same times, spans at most this many "
        "intervals.",
        (1, 30),
    )
    region_topics: int = parameter(
        3, "Maximum topics per region", "A region contains at most this many topics.", (1, 10)
    )
    search_steps: int = parameter(
        200_000, "Search steps", "The region search stops after this many steps.", (100, 2_000_000)
    )
    model: str = parameter(
        "pairwise",
        "Embedding model",
        "Users are embedded with skip-gram (pairwise) or with continuous bag of words (cbow).",
        choices=("pairwise", "cbow"),
    )
    dimensions: int = parameter(
        100, "Embedding dimensions", "Each user's embedding has this many dimensions.", (2, 500)
    )
    epochs: int = parameter(
        30,
        "Epochs",
        "The embedding trains for this many epochs, each on a new sample of the regions.",
        (1, 200),
    )
    resolution: float = parameter(
        1.0, "Louvain resolution", "A higher value gives smaller communities.", (0.05, 10)
    )
    groups: int = parameter(
        10,
        "Groups of the GrosToT baseline",
        "The GrosToT baseline divides the users into this many groups.",
        (2, 100),
    )
    gold: str = parameter(
        "auto",
        "Gold standard",
        "The evaluation treats each posted link, or each tag, as a news article. With auto, it uses links "
        "if there are any.",
        choices=("auto", "links", "tags"),
    )
    hold_out: bool = parameter(
        True,
        "Hold out gold posts",
        "The evaluation fits each method again without half of the gold posts, and tests it on that half.",
    )
    carry_over: bool = parameter(
        True,
        "Compare with the other network",
        "The report shows how often linked users who are close on the other network share a community.",
    )
