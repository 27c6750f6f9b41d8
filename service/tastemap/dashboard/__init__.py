"""The pages served at `/`."""
