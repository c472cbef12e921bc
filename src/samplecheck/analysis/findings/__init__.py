"""From a matching to totals, blame and causes."""
