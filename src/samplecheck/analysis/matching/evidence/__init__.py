"""The sources of evidence. Each writes what it finds into the proposal for a function."""
