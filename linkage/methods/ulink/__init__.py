"""Link by a reconstruction of ULink (Mu et al., KDD 2016): projection into a shared latent space."""

from linkage.methods.ulink.method import METHOD

__all__ = ["METHOD"]
