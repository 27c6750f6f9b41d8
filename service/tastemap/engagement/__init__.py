"""Tracked lists, reports, experiments and the click reranker."""
