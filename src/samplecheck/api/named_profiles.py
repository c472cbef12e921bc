"""Whether the profile that a build names is the one that is checked."""

from collections import Counter
from pathlib import Path
from posixpath import basename

from samplecheck.api.inputs import Reader
from samplecheck.errors import SamplecheckError
from samplecheck.model.location import offset_of
from samplecheck.model.names.mangling import name_hash
from samplecheck.model.profile import Keys, Profile, unsigned
from samplecheck.model.tables import ABSENT
from samplecheck.model.targets import whole_path
from samplecheck.profiles.reader import read_profile

_COMPRESSED = (".gz", ".xz", ".bz2", ".zst")


def is_checked(profile: Profile, reader: Reader, path: str, directory: str) -> bool | None:
    """None if that cannot be told. `path` is as the compiler was given it, when it ran in `directory`."""
    whole, own = Path(whole_path(path, directory)), Path(profile.path)
    has_its_name = basename(path) in (own.name, own.stem if own.suffix in _COMPRESSED else "")
    prefixes = sorted(filter(whole.is_relative_to, reader.path_map), key=len, reverse=True)
    sure = [Path(reader.path_map[old]) / whole.relative_to(old) for old in prefixes]
    sure += [whole] * whole.is_absolute()
    for file in (*sure, Path(reader.root, whole), Path(reader.root, path)):
        try:
            # A pipe or a device in its place would never end.
            if not file.is_file():
                continue
            is_same = (own.exists() and file.samefile(own)) or _is_same(profile, read_profile(str(file)))
        except (OSError, ValueError, SamplecheckError):
            return None
        # Where the compiler's directory is not known, a file of the same name may be some other one.
        return None if is_same is False and has_its_name and file not in sure else is_same
    return has_its_name or None


def _is_same(first: Profile, second: Profile) -> bool | None:
    if first.digest == second.digest:
        return True
    # GCC's format spells discriminators in another way, and Go's keys hold rows of the table of names.
    by_line = first.keys is not second.keys or first.keys is Keys.CALL_EDGES
    is_converted = (first.keys is Keys.GCOV) != (second.keys is Keys.GCOV)
    ours, theirs = (_counts(one, by_line, with_targets=not is_converted) for one in (first, second))
    if ours == theirs:
        return True
    # A converter may drop or merge some records, but it leaves most as they are.
    kept = sum(count for place, count in ours.items() if theirs[place] == count)
    return None if is_converted and 2 * kept > max(ours.total(), theirs.total()) else False


def _counts(profile: Profile, by_line: bool, with_targets: bool) -> Counter[int]:
    """By a hash of each record's stack that no encoding changes."""
    key = offset_of if by_line else int
    names = [text if profile.hashed_names else str(name_hash(text)) for text in profile.names.texts]
    stacks: list[int] = []
    for parent, site, name in zip(
        profile.instance_parent, profile.instance_site, profile.instance_name, strict=True
    ):
        stacks.append(hash((parent != ABSENT and stacks[parent], key(site), names[name])))
    records = zip(profile.record_instance, profile.record_location, strict=True)
    places = [hash((stacks[instance], key(location))) for instance, location in records]
    counts: Counter[int] = Counter()
    for place, count in zip(places, profile.record_count, strict=True):
        counts[place] += unsigned(count)
    targets = zip(profile.target_record, profile.target_name, profile.target_count, strict=True)
    for record, name, count in targets if with_targets else ():
        counts[hash((places[record], names[name]))] += unsigned(count)
    return counts
