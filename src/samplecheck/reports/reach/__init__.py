"""The reports of `reach`."""
