"""One reader for each kind of target. All of them fill the one `Program`."""

from samplecheck.programs.options import ReadOptions
from samplecheck.programs.reader import read_program

__all__ = ["ReadOptions", "read_program"]
