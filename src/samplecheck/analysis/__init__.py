"""What the profile says about the program: matching, drift, renames and block weights."""
