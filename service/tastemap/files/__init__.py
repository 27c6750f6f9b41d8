"""Users' files in and out, MovieLens, and the simulated sample."""
