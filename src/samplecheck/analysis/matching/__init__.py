"""The one matcher: which function, line and call of the program each record of the profile means."""
