"""From a path to a `Profile`."""

import hashlib

from samplecheck.errors import MalformedError, SamplecheckError
from samplecheck.model.filekinds import FileKind
from samplecheck.model.profile import Profile
from samplecheck.profiles.source import Source, display_path, load
from samplecheck.profiles.text import read_text


def read_profile(path: str) -> Profile:
    """Read a sample profile in any format, compressed or not. `-` is standard input."""
    shown = display_path(path)
    try:
        return parse_profile(load(path), shown)
    except MemoryError:
        raise SamplecheckError(
            "there is not enough memory to read the profile", remedy="run with more memory", path=shown
        ) from None


def parse_profile(source: Source, path: str) -> Profile:
    try:
        profile = _parse(source.kind, source.data, path)
    except MalformedError as error:
        raise error.in_file(path, "the file is damaged or cut off: copy or generate it again") from None
    profile.digest = hashlib.sha256(source.data).hexdigest()
    profile.storage = [*source.wrappers, *profile.storage]
    return profile


def _parse(kind: FileKind, data: bytes, path: str) -> Profile:
    return read_text(data, path)
