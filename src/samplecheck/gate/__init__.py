"""Thresholds, scope and baseline: from what the analysis found to a verdict."""
