"""From a path to bytes, and back."""
