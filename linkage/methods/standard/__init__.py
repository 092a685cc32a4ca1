"""The standard baselines of identity linkage and network alignment."""
