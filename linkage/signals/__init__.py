"""Signals by which identities are compared. `registry` lists them."""
