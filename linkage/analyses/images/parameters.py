"""The parameters of the "images" analysis."""

from dataclasses import dataclass

from linkage.analyses.base import AnalysisParameters
from linkage.parameters import parameter

UPLOADED_VECTORS = "vectors"
# An allowlist, so that a researcher cannot make the server download or open an arbitrary file.
MODELS = {"resnet18": "timm/resnet18.a1_in1k", "resnet50": "timm/resnet50.a1_in1k"}


@dataclass(frozen=True)
class ImageParameters(AnalysisParameters):
    encoder: str = parameter(
        UPLOADED_VECTORS,
        "Image encoder",
        "Posted images are represented by the uploaded vectors, or are encoded with a ResNet.",
        choices=(UPLOADED_VECTORS, *MODELS),
    )
    labels: int = parameter(
        0,
        "Image clusters",
        "Images are grouped into this many clusters. With 0, the number is the square root of the image "
        "count, up to 500.",
        (0, 2000),
    )
    top_k: int = parameter(
        10, "Recommendations per user", "Each user gets this many recommendations.", (1, 100)
    )
    triplet: bool = parameter(
        True,
        "Learn from known ties",
        "A triplet loss learns which image features predict ties between users.",
    )
    attribute: str = parameter(
        "",
        "Attribute to infer",
        "If you name a profile column, its missing values are guessed from the users' images.",
    )
    most_people: int = parameter(
        10_000,
        "Maximum users",
        "If more users post images, a random sample of this many gets recommendations.",
        (1, 1_000_000),
    )
