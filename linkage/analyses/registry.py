"""The registry of analyses. To add one, define its `ANALYSIS` in a new package and list it here."""

from typing import Any

from linkage.analyses.base import Analysis
from linkage.analyses.communities.analysis import ANALYSIS as COMMUNITIES
from linkage.analyses.friends.analysis import ANALYSIS as FRIENDS
from linkage.analyses.images.analysis import ANALYSIS as IMAGES
from linkage.exceptions import InputError, quote_value

ANALYSES: dict[str, Analysis[Any]] = {
    "friends": FRIENDS,
    "communities": COMMUNITIES,
    "images": IMAGES,
}


def get_analysis(name: str) -> Analysis[Any]:
    """Return the analysis registered as `name`, or raise `InputError`."""
    if name not in ANALYSES:
        raise InputError(f"analysis must be one of {', '.join(ANALYSES)}, got {quote_value(name)}.")
    return ANALYSES[name]
