"""Readers for every profile format. Each fills the one `Profile`."""
