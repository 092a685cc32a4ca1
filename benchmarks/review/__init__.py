"""Simulations of the review queue, of links selected by precision, and of audits."""
