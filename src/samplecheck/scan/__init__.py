"""Loops over bytes and flat arrays, compiled with mypyc. They also run interpreted."""
