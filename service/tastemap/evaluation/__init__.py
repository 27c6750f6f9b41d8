"""Splits, metrics, the one evaluator, and the searches that rest on it."""
