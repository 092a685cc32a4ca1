"""Evaluation of solutions: metrics, statistics, decisions, error analysis and result tables."""
