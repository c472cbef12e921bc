"""One reader for each kind of target. All of them fill the one `Program`."""
