"""Readers and writers for every profile format. Each reader fills the one `Profile`."""

# The command line reads this before it loads anything else.
# `binary` is llvm-profdata's word for `raw`. Plain `gcov` keeps the version of the input.
PROFILE_FORMATS = ("text", "raw", "binary", "extbinary", "gcov", "gcov1", "gcov2", "gcov3", "gcov704")
