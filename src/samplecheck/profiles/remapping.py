"""Reads a file in the format of Clang's `-fprofile-remapping-file`."""

from samplecheck.errors import SamplecheckError
from samplecheck.model.remapping import Remapping


def read_remapping(path: str) -> Remapping:
    raise SamplecheckError("remapping files are not read yet", remedy="leave out --remap", path=path)
