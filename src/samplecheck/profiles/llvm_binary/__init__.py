"""LLVM's binary formats."""
