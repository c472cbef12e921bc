"""The successors of functions that are gone."""
