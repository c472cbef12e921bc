"""What a recording says about a build: whether a profile foresees it, and how often its code ran."""
