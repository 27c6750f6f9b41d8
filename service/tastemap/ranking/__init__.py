"""A model plus a history or an item gives a list. No I/O."""
