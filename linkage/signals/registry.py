"""The registry of signals, which the fusion method and the per-pair evidence both read.

To add a signal, write a function that returns its `Similarity`, and list it in `_SIGNALS`. Web processes
import this module, so the functions here import their implementations, which load numba, when called.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Literal

from linkage.dataset import Network
from linkage.utils.progress import ProgressCallback, ignore_progress

if TYPE_CHECKING:
    from linkage.signals.base import Similarity
    from linkage.signals.vectors import SideVectors


@dataclass(frozen=True)
class EvidenceSpec:
    """How a signal appears in `Evidence`. One entry may cover related signals, such as posts and tags."""

    # The name in the API and in stored file names.
    name: str
    description: str
    # Returns the vectors of both networks, or None if either lacks the signal. It is itself None for the
    # network signal, which `Evidence` computes from the truth.
    build_vectors: Callable[[Network, Network], list[SideVectors] | None] | None


@dataclass(frozen=True)
class Signal:
    """A type of data by which two identities can be compared."""

    # The prefix of the fusion method's feature names.
    name: str
    # The column to which the fusion method attributes the signal's contribution to a score.
    category: Literal["profile", "content", "network"]
    # The parameter of the fusion method that enables the signal.
    switch: str
    # Keys of `summary.signal_counts`. Each network must have one of them.
    inputs: tuple[str, ...]
    # The log odds per unit of each feature before training. Other features start at 0.
    prior_weights: Mapping[str, float]
    # Returns None if either network lacks the signal. It is itself None for signals that are fitted to pairs
    # or derived from other signals.
    build_similarity: Callable[[Network, Network, ProgressCallback], Similarity | None] | None
    # The relative number of candidates that each of the signal's indexes proposes.
    candidate_weight: int = 1
    evidence: EvidenceSpec | None = None


def _compare_text(field: str, source: Network, target: Network, _: ProgressCallback) -> Similarity | None:
    from linkage.signals.text_similarity import build_text_similarity

    return build_text_similarity(source, target, field)


def _compare_attributes(source: Network, target: Network, _: ProgressCallback) -> Similarity | None:
    from linkage.signals.node_features import build_feature_similarity

    return build_feature_similarity(source, target)


def _compare_times(source: Network, target: Network, _: ProgressCallback) -> Similarity | None:
    from linkage.signals.text_similarity import build_time_similarity

    return build_time_similarity(source, target)


def _compare_avatars(source: Network, target: Network, progress: ProgressCallback) -> Similarity | None:
    from linkage.signals.images import build_avatar_similarity

    return build_avatar_similarity(source, target, progress)


def _compare_posted_images(source: Network, target: Network, progress: ProgressCallback) -> Similarity | None:
    from linkage.signals.images import build_posted_image_similarity

    return build_posted_image_similarity(source, target, progress)


def _compare_image_vectors(source: Network, target: Network, _: ProgressCallback) -> Similarity | None:
    from linkage.signals.images import build_image_vector_similarity

    return build_image_vector_similarity(source, target)


def _build_name_vectors(source: Network, target: Network) -> list[SideVectors] | None:
    from linkage.signals.vectors import build_name_vectors

    return build_name_vectors(source, target)


def _build_bio_vectors(source: Network, target: Network) -> list[SideVectors] | None:
    from linkage.signals.vectors import build_bio_vectors

    return build_bio_vectors(source, target)


def _build_content_vectors(source: Network, target: Network) -> list[SideVectors] | None:
    from linkage.signals.vectors import build_content_vectors

    return build_content_vectors(source, target)


def _build_feature_vectors(source: Network, target: Network) -> list[SideVectors] | None:
    from linkage.signals.node_features import build_feature_vectors

    return build_feature_vectors(source, target)


def _extract_vectors(signal_names: list[str], source: Network, target: Network) -> list[SideVectors] | None:
    """Return the `Similarity.rows` of the first of `signal_names` that both networks have."""
    from linkage.signals.vectors import extract_vectors

    for name in signal_names:
        build_similarity = SIGNALS[name].build_similarity
        if build_similarity and (similarity := build_similarity(source, target, ignore_progress)):
            return extract_vectors(similarity)
    return None


# The order determines that of the fusion method's features, and so affects its seeded results.
_SIGNALS = (
    Signal(
        name="names",
        category="profile",
        switch="names",
        inputs=("usernames", "display names"),
        prior_weights={"evidence": 1},
        build_similarity=None,
        candidate_weight=4,
        evidence=EvidenceSpec(
            "name", "3-grams that their usernames and display names share", _build_name_vectors
        ),
    ),
    Signal(
        name="bios",
        category="profile",
        switch="bios",
        inputs=("bios",),
        prior_weights={"similarity": 4},
        build_similarity=partial(_compare_text, "bios"),
        candidate_weight=2,
        evidence=EvidenceSpec("bio", "Words that their bios share", _build_bio_vectors),
    ),
    Signal(
        name="locations",
        category="profile",
        switch="attributes",
        inputs=("locations",),
        prior_weights={"similarity": 1.5},
        build_similarity=partial(_compare_text, "locations"),
    ),
    Signal(
        name="groups",
        category="profile",
        switch="attributes",
        inputs=("groups",),
        prior_weights={"similarity": 2},
        build_similarity=partial(_compare_text, "groups"),
    ),
    Signal(
        name="attributes",
        category="profile",
        switch="attributes",
        inputs=(),
        prior_weights={"similarity": 1, "closeness": 0.3, "surprisal": 0.8},
        build_similarity=_compare_attributes,
        candidate_weight=2,
        evidence=EvidenceSpec("features", "Node features: attributes that both have", _build_feature_vectors),
    ),
    Signal(
        name="posts",
        category="content",
        switch="posts",
        inputs=("post texts",),
        prior_weights={"similarity": 8},
        build_similarity=partial(_compare_text, "posts"),
        candidate_weight=8,
        evidence=EvidenceSpec("content", "Words and tags that their posts share", _build_content_vectors),
    ),
    Signal(
        name="tags",
        category="content",
        switch="posts",
        inputs=("post tags",),
        prior_weights={"similarity": 2},
        build_similarity=partial(_compare_text, "tags"),
    ),
    Signal(
        name="topics",
        category="content",
        switch="posts",
        inputs=("post texts",),
        prior_weights={"similarity": 4},
        build_similarity=None,
        candidate_weight=12,
    ),
    Signal(
        name="times",
        category="content",
        switch="times",
        inputs=("post times",),
        prior_weights={"similarity": 1, "moments": 3},
        build_similarity=_compare_times,
        evidence=EvidenceSpec(
            "time", "Hours of the day at which they post", partial(_extract_vectors, ["times"])
        ),
    ),
    Signal(
        name="avatars",
        category="profile",
        switch="images",
        inputs=("pictures",),
        prior_weights={"near copy": 5},
        build_similarity=_compare_avatars,
        evidence=EvidenceSpec(
            "picture", "Likeness of their profile pictures", partial(_extract_vectors, ["avatars"])
        ),
    ),
    Signal(
        name="pictures",
        category="content",
        switch="images",
        inputs=("post images",),
        prior_weights={"similarity": 3},
        build_similarity=_compare_posted_images,
    ),
    Signal(
        name="vectors",
        category="content",
        switch="images",
        inputs=("image vectors",),
        prior_weights={"near copy": 3},
        build_similarity=_compare_image_vectors,
        evidence=EvidenceSpec(
            "image",
            "Likeness of the images that they post",
            partial(_extract_vectors, ["vectors", "pictures"]),
        ),
    ),
    Signal(
        name="neighbour attributes",
        category="network",
        switch="edges",
        inputs=(),
        prior_weights={"similarity": 3, "2 steps": 2},
        build_similarity=None,
        candidate_weight=2,
    ),
    Signal(
        name="edges",
        category="network",
        switch="edges",
        inputs=("edges",),
        prior_weights={
            "similarity": 4,
            "source loose ratio": 0.7,
            "target loose ratio": 0.7,
            "2 steps with 2": 2,
        },
        build_similarity=None,
        evidence=EvidenceSpec("network", "Neighbours that the truth links", None),
    ),
)
SIGNALS = {signal.name: signal for signal in _SIGNALS}
EVIDENCE_SPECS = tuple(signal.evidence for signal in _SIGNALS if signal.evidence)
