"""From a matching to a profile that fits the build."""
