"""Go programs, read from the function table that the runtime writes its profiles from."""
