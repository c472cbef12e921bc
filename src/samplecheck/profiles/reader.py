"""From a path to a `Profile`."""

import hashlib
from pathlib import Path

from samplecheck.errors import MalformedError, SamplecheckError
from samplecheck.model.profile import Profile
from samplecheck.scan.profile_text import TextScanner


def read_profile(path: str) -> Profile:
    try:
        data = Path(path).read_bytes()
    except OSError as error:
        raise SamplecheckError(error.strerror or str(error), remedy="check the path", path=path) from None
    profile = Profile(path, "text")
    profile.digest = hashlib.sha256(data).hexdigest()
    try:
        TextScanner(data, profile).scan()
    except MalformedError as error:
        raise error.in_file(path, "correct the line") from None
    return profile
