"""A new profile, made from an old one by moving, dropping and renaming its entries."""

from typing import Final

from librt.vecs import vec
from mypy_extensions import i64

from samplecheck.model.names.mangling import name_hash
from samplecheck.model.profile import Profile, add_counts, stored, unsigned
from samplecheck.model.tables import ABSENT

DROP: Final[i64] = -1


class Edits:
    """Columns beside those of a profile. They start as copies, which change nothing."""

    def __init__(self, profile: Profile) -> None:
        # A location or `DROP`. Call targets go with their record.
        self.record_location: vec[i64] = profile.record_location[:]
        # A location, or `DROP` for the instance and all below it. At the top level, 0 or `DROP`.
        self.instance_site: vec[i64] = profile.instance_site[:]
        # Frames of contexts whose call is dropped, and that move to the top level with all below them.
        self.uncalled: set[int] = set()
        # Among hashed names, a new one is a decimal hash or a plain name. Only a plain one reaches
        # the symbol list, which is never hashed.
        self.names: list[str] = profile.names.texts[:]
        # In gcov version 3, the source file of a row of `names`.
        self.name_files: dict[int, str] = profile.name_files.copy()


def edit_profile(profile: Profile, edits: Edits) -> Profile:
    """Entries that land on one key add up. Rows are renumbered, and `profile` stays as it is."""
    edited = _empty_copy(profile)
    names = _rename(profile, edits, edited)
    instances = _copy_instances(profile, edits, edited, names)
    _copy_records(profile, edits, edited, names, instances)
    _copy_timestamps(profile, edited, instances)
    if profile.vtables:
        _copy_vtables(profile, edits, edited, names, instances)
    return edited


def _empty_copy(profile: Profile) -> Profile:
    """The digest, the warnings and the stored summary describe the old file, and stay behind."""
    copy = Profile(profile.path, profile.format)
    copy.keys = profile.keys
    copy.hashed_names = profile.hashed_names
    copy.partial = profile.partial
    copy.storage = profile.storage[:]
    copy.section_flags = profile.section_flags.copy()
    copy.unique_flag = profile.unique_flag if profile.hashed_names else None
    copy.omissions = profile.omissions[:]
    copy.gcov_version = profile.gcov_version
    copy.gcov_trailer = profile.gcov_trailer
    return copy


def _rename(profile: Profile, edits: Edits, edited: Profile) -> vec[i64]:
    """Return the new row of each name."""
    rows = vec[i64]([ABSENT] * len(profile.names))
    hashed = profile.hashed_names
    spellings: dict[str, str] = {}
    namesakes: dict[tuple[str, str | None], int] = {}
    for row, old in enumerate(profile.names.texts):
        new = edits.names[row]
        if new != old and not (hashed and new.isdecimal()):
            spellings[old] = new
            if hashed:
                new = str(name_hash(new))
        rows[row] = _add_name(edited, new, edits.name_files.get(row), namesakes)
    edited.symbols = [
        spellings.get(str(name_hash(symbol)) if hashed and spellings else symbol, symbol)
        for symbol in profile.symbols
    ]
    return rows


def _add_name(
    edited: Profile, name: str, file: str | None, namesakes: dict[tuple[str, str | None], int]
) -> i64:
    """A name has a row for each file. `namesakes` holds those after its first."""
    row = edited.names.find(name)
    if row == ABSENT:
        row = edited.names.add(name)
    elif edited.name_files.get(row) != file:
        if (name, file) not in namesakes:
            namesakes[name, file] = edited.names.add_again(name)
        row = namesakes[name, file]
    if file is not None:
        edited.name_files[row] = file
    return row


def _copy_instances(profile: Profile, edits: Edits, edited: Profile, names: vec[i64]) -> vec[i64]:
    """Return the new row of each instance, or `ABSENT`."""
    totals = _remaining_totals(profile, edits)
    rows = vec[i64]([ABSENT] * len(totals))
    for old in range(len(totals)):
        parent, site = profile.instance_parent[old], edits.instance_site[old]
        if old in edits.uncalled:
            parent = ABSENT
        elif site == DROP or (parent != ABSENT and rows[parent] == ABSENT):
            continue
        name, head = names[profile.instance_name[old]], profile.instance_head[old]
        if parent == ABSENT:
            row = edited.add_instance(ABSENT, 0, name, totals[old], head)
        else:
            row = edited.add_instance(rows[parent], site, name, totals[old], head)
        if edited.instance_checksum[row] == 0:
            edited.instance_checksum[row] = profile.instance_checksum[old]
        edited.instance_attributes[row] |= profile.instance_attributes[old]
        rows[old] = row
    edited.contexts = vec[i64]([rows[old] for old in profile.contexts if rows[old] != ABSENT])
    return rows


def _remaining_totals(profile: Profile, edits: Edits) -> vec[i64]:
    """llvm-profgen weighs a total by instruction size, so it cannot be summed again from the records.

    The part of a total that its inlinees do not explain shrinks as the instance's own records do.
    """
    totals = profile.instance_total[:]
    own = vec[i64]([0] * len(totals))
    own_kept, inlined, inlined_kept = own[:], own[:], own[:]
    instances = profile.record_instance
    for record in range(len(instances)):
        row, count = instances[record], profile.record_count[record]
        own[row] = add_counts(own[row], count)
        if edits.record_location[record] != DROP:
            own_kept[row] = add_counts(own_kept[row], count)

    for row in range(len(totals) - 1, -1, -1):
        if own_kept[row] != own[row] or inlined_kept[row] != inlined[row]:
            totals[row] = _shrunk(totals[row], own[row], own_kept[row], inlined[row], inlined_kept[row])
        parent = profile.instance_parent[row]
        if parent != ABSENT:
            inlined[parent] = add_counts(inlined[parent], profile.instance_total[row])
            if edits.instance_site[row] != DROP:
                inlined_kept[parent] = add_counts(inlined_kept[parent], totals[row])
    return totals


def _shrunk(total: i64, own: i64, own_kept: i64, inlined: i64, inlined_kept: i64) -> i64:
    rest = unsigned(total) - unsigned(inlined)
    if rest < 0:  # nothing makes a total cover those of its inlinees
        return _scaled(unsigned(total), add_counts(own_kept, inlined_kept), add_counts(own, inlined))
    return add_counts(_scaled(rest, own_kept, own), inlined_kept)


def _scaled(amount: int, part: i64, whole: i64) -> i64:
    """Rounded up, since LLVM takes a total of 0 for no profile."""
    return stored(-(-amount * unsigned(part) // unsigned(whole)) if whole else amount)


def _copy_records(
    profile: Profile, edits: Edits, edited: Profile, names: vec[i64], instances: vec[i64]
) -> None:
    rows = vec[i64]([ABSENT] * len(profile.record_count))
    for old in range(len(rows)):
        instance, location = instances[profile.record_instance[old]], edits.record_location[old]
        if instance != ABSENT and location != DROP:
            rows[old] = edited.add_record(instance, location, profile.record_count[old])
    for target in range(len(profile.target_count)):
        record = rows[profile.target_record[target]]
        if record != ABSENT:
            edited.add_target(record, names[profile.target_name[target]], profile.target_count[target])


def _copy_timestamps(profile: Profile, edited: Profile, instances: vec[i64]) -> None:
    """Functions that become one were first sampled at the earlier time. 0 is no time."""
    for old, time in profile.timestamps.items():
        row = instances[old]
        if row != ABSENT:
            other = edited.timestamps.get(row, 0)
            edited.timestamps[row] = min(time, other) if time and other else time or other


def _copy_vtables(
    profile: Profile, edits: Edits, edited: Profile, names: vec[i64], instances: vec[i64]
) -> None:
    """Counts follow the record at their location, or else a call that is inlined there."""
    moves: dict[tuple[int, int], int] = {}
    for owners, before, after in (
        (profile.record_instance, profile.record_location, edits.record_location),
        (profile.instance_parent, profile.instance_site, edits.instance_site),
    ):
        for row in range(len(owners)):
            key = (int(owners[row]), int(before[row]))
            if key in profile.vtables and moves.get(key, DROP) == DROP:
                moves[key] = after[row]
    for key, counts in profile.vtables.items():
        instance, location = instances[key[0]], moves.get(key, key[1])
        if instance != ABSENT and location != DROP:
            for name, count in counts.items():
                edited.add_vtable(instance, location, names[name], count)
