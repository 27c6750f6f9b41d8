"""Tastemap: a recommendation service."""
