"""Link by all available signals, weighted by a ranker that is trained on the dataset itself."""

from linkage.methods.fusion.method import METHOD

__all__ = ["METHOD"]
