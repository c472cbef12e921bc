"""The reports of `inspect`."""
