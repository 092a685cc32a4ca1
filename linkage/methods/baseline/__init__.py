"""Link by the Linky paper's baseline: the cosine of username trigrams, weighted by 1 / frequency."""

from linkage.methods.baseline.method import METHOD

__all__ = ["METHOD"]
