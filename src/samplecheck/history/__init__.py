"""Reads what changed in the source, from Git or from a patch."""
