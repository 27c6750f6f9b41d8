"""Each format and shape of file, as a table that DuckDB can read."""
