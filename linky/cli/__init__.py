"""The `linky` command-line interface."""
