"""Calls and control-flow graphs from x86-64 and AArch64 machine code."""
