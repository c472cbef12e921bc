"""Where each of a function's lines went."""
