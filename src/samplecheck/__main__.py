"""`python -m samplecheck`."""

from samplecheck.cli import main

if __name__ == "__main__":
    main()
