"""Functions that change challenges, and the handlers of their jobs."""
