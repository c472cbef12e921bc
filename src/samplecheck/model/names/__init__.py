"""Function names: suffixes, mangling and equivalences."""
