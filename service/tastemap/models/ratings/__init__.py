"""Predicted ratings, which every recipe shares."""
