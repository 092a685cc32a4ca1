"""Temporal communities: groups of users who post about the same topics at the same times."""
