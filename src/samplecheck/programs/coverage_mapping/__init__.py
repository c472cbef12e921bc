"""Targets with LLVM's coverage mapping, which an instrumentation profile is checked against."""
