"""What is compared: a profile and a program. Nothing here does I/O."""
