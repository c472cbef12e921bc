"""LLVM IR, as text or bitcode."""
