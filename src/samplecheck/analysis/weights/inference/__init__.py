"""From the sampled weights of some blocks to weights for every block and edge."""
