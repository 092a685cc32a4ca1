"""The admin pages of the app. Importing a module registers its pages."""

from datasets.admin import datasets, identities, pairs, versions, workspaces

__all__ = ["datasets", "identities", "pairs", "versions", "workspaces"]
