"""From the changes of the source to the new place of each line of a function."""
