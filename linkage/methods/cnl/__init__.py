"""Link by a reconstruction of CNL (Gao et al., ICDM 2015): collective Fellegi-Sunter linkage."""

from linkage.methods.cnl.method import METHOD

__all__ = ["METHOD"]
