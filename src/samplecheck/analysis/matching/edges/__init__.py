"""Go's call edges: where each call is now, and what each function is called."""
