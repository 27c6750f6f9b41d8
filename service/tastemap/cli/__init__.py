"""The `tastemap` command."""
