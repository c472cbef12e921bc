"""The records, source and block weights of chosen functions."""
