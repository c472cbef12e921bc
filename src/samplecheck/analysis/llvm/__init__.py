"""What LLVM's own profile loader would count, for `--rules llvm`."""
