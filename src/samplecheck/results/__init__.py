"""What the library returns and the reports print."""
