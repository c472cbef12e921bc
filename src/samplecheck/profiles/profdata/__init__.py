"""Instrumentation profiles."""
