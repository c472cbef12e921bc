"""Go's profiles: pprof, and the text that `go tool preprofile` makes of it."""
