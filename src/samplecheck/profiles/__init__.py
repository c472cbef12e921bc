"""Readers for every sample profile format. Each fills the one `Profile`."""

from samplecheck.profiles.reader import read_profile

__all__ = ["read_profile"]
