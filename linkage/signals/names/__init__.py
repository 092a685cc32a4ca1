"""Similarity of usernames and display names."""
