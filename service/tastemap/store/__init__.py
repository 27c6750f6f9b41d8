"""The only place with SQL against the database."""
