"""A request in, a list out; and the caches of model, catalogue and ratings. No HTTP."""
