"""From the records of a profile to the weights of a function's blocks and edges."""
