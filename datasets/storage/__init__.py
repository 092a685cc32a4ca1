"""Persistence of a dataset's content: identities as database rows, and everything else as files."""
