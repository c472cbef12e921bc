"""How much of a program its profiles reach."""
