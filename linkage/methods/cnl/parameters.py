"""Declare the parameters of CNL."""

from dataclasses import dataclass

from linkage.methods.method import Parameters
from linkage.parameters import parameter


@dataclass(frozen=True)
class CnlParameters(Parameters):
    block_size: int = parameter(
        20, "Block size", "Each signal proposes this many candidates for a source.", (1, 200)
    )
    collective_rounds: int = parameter(
        5,
        "Collective rounds",
        "Matches are propagated along the edges for at most this many rounds.",
        (0, 20),
    )
    one_match: bool = parameter(
        True,
        "One match per source",
        "A source's candidates compete with each other. If this is off, each pair is scored separately.",
    )
