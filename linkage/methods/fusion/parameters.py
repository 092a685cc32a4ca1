"""Declare the parameters of the fusion method: a switch for each group of signals."""

from dataclasses import dataclass

from linkage.methods.method import Parameters
from linkage.parameters import parameter
from linkage.signals.registry import SIGNALS, Signal

SWITCHES = tuple(dict.fromkeys(signal.switch for signal in SIGNALS.values()))


@dataclass(frozen=True)
class FusionParameters(Parameters):
    names: bool = parameter(True, "Names", "Usernames and display names are compared.")
    bios: bool = parameter(True, "Bios", "The words of the bios are compared.")
    attributes: bool = parameter(
        True, "Attributes", "Locations, groups and other profile columns are compared."
    )
    posts: bool = parameter(True, "Posts", "The words and tags of the posts are compared.")
    times: bool = parameter(True, "Posting times", "The times at which identities post are compared.")
    images: bool = parameter(
        True, "Images", "Profile pictures, posted images and their vectors are compared."
    )
    edges: bool = parameter(
        True, "Edges", "Neighbours are compared by how likely they are to match each other."
    )

    def is_enabled(self, signal: Signal) -> bool:
        """Return the value of the switch that controls `signal`."""
        return getattr(self, signal.switch)
