"""The ground truth: a log of changes to pairs, from which any version can be replayed."""
