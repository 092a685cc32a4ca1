"""The computations behind the inspector and the error analysis, and the operations on analyses."""
