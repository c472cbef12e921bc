"""The reports of `repair`."""
