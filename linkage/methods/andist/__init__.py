"""Link by A-N-DIST: an n-gram edit distance in which substituting one vowel for another costs half."""

from linkage.methods.andist.method import METHOD

__all__ = ["METHOD"]
