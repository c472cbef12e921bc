"""A new profile, made from an old one by moving, dropping and renaming its entries."""

from typing import Final, NamedTuple

from librt.vecs import vec
from mypy_extensions import i64

from samplecheck.model.names.mangling import name_hash
from samplecheck.model.profile import Profile, add_counts, stored, unsigned
from samplecheck.model.tables import ABSENT

DROP: Final[i64] = -1


class Call(NamedTuple):
    site: int
    callee: str
    is_inlined: bool
    times: int = 0


class Home(NamedTuple):
    """An instance of the new profile: the one that these calls lead to from `caller`, an old one.

    A call that is not inlined leads to the top level, except among contexts. Only such a call can do
    without a caller.
    """

    caller: int
    calls: tuple[Call, ...]


class Edits:
    """Columns beside those of a profile. They start as copies, which change nothing."""

    def __init__(self, profile: Profile) -> None:
        # A location or `DROP`. Call targets go with their record.
        self.record_location: vec[i64] = profile.record_location[:]
        # A location, or `DROP` for the instance and all below it. At the top level, 0 or `DROP`.
        self.instance_site: vec[i64] = profile.instance_site[:]
        # Instances that are dropped from their parent and become another, with all that is below them.
        self.instance_home: dict[int, Home] = {}
        # Records that are dropped from their instance, each with another and its location there.
        self.record_home: dict[int, tuple[Home, int]] = {}
        # Records of which a part of the count goes to another location of their instance: that, and the part.
        self.record_part: dict[int, tuple[int, int]] = {}
        # How the profile spells the callee of a `Call`, and for gcov version 3 its source file.
        self.callees: dict[str, tuple[str, str | None]] = {}
        # What `edit_profile` has added, for the lines of calls that are not inlined.
        self.added_samples = 0
        # Among hashed names, a new one is a decimal hash or a plain name. Only a plain one reaches
        # the symbol list, which is never hashed.
        self.names: list[str] = profile.names.texts[:]
        # In gcov version 3, the source file of a row of `names`.
        self.name_files: dict[int, str] = profile.name_files.copy()


def edit_profile(profile: Profile, edits: Edits) -> Profile:
    """Entries that land on one key add up. Rows are renumbered, and `profile` stays as it is."""
    edited = _empty_copy(profile)
    names = _rename(profile, edits, edited)
    builder, totals = _Builder(edits, edited, bool(len(profile.contexts))), _Totals(profile, edits)
    instances = _copy_instances(profile, edits, builder, names, totals.remaining)
    _copy_records(profile, edits, builder, names, totals)
    builder.add_calls()
    _copy_timestamps(profile, edited, instances)
    if profile.vtables:
        _copy_vtables(profile, edits, edited, names, instances)
    return edited


class _Builder:
    """Makes the instances that homes lead to."""

    def __init__(self, edits: Edits, edited: Profile, has_contexts: bool) -> None:
        self._edits, self.edited, self._has_contexts = edits, edited, has_contexts
        # The new row of each old instance, or `ABSENT`.
        self.rows = vec[i64]([ABSENT] * len(edits.instance_site))
        self._made: set[Home] = set()
        # The calls that are not inlined, by their caller and site, and then by their callee.
        self._calls: dict[tuple[int, int], dict[int, int]] = {}

    def instance(self, home: Home, total: i64) -> i64:
        """Its total grows by so much, and so do those above it."""
        edited, row = self.edited, ABSENT if home.caller == ABSENT else self.rows[home.caller]
        for index, call in enumerate(home.calls):
            name, way = self._name(call.callee), Home(home.caller, home.calls[: index + 1])
            # Several things can share a way, and it was taken only once for them all.
            times = 0 if way in self._made and home.caller != ABSENT else call.times
            self._made.add(way)
            if call.is_inlined and not self._has_contexts:
                row = edited.add_instance(row, call.site, name, 0, 0)
                continue
            if row != ABSENT and times:
                callees = self._calls.setdefault((row, call.site), {})
                callees[name] = callees.get(name, 0) + times
            is_context = self._has_contexts and row != ABSENT
            row = edited.add_instance(
                row if is_context else ABSENT, call.site * is_context, name, 0, stored(times)
            )
        self._grow(row, total)
        return row

    def add_calls(self) -> None:
        """A line that has no count yet ran as often as its call."""
        for (row, site), callees in self._calls.items():
            if (record := self.edited.find_record(row, site)) == ABSENT:
                count = stored(sum(callees.values()))
                record = self.edited.add_record(row, site, count)
                self._grow(row, count)
                self._edits.added_samples += unsigned(count)
            for name, times in callees.items():
                self.edited.add_target(record, name, stored(times))

    def _grow(self, row: i64, total: i64) -> None:
        while row != ABSENT:
            self.edited.instance_total[row] = add_counts(self.edited.instance_total[row], total)
            row = self.edited.instance_parent[row]

    def _name(self, callee: str) -> i64:
        edited, (name, file) = self.edited, self._edits.callees[callee]
        name = str(name_hash(name)) if edited.hashed_names and not name.isdecimal() else name
        if (row := edited.names.find(name)) == ABSENT:
            row = edited.names.add(name)
            edited.name_files |= {int(row): file} if file else {}
        return row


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


def _copy_instances(
    profile: Profile, edits: Edits, builder: _Builder, names: vec[i64], totals: vec[i64]
) -> vec[i64]:
    """Return the new row of each instance, or `ABSENT`."""
    edited, rows = builder.edited, builder.rows
    for old in range(len(totals)):
        parent, site = profile.instance_parent[old], edits.instance_site[old]
        name, head = names[profile.instance_name[old]], profile.instance_head[old]
        if site == DROP and old in edits.instance_home:
            row = builder.instance(edits.instance_home[old], totals[old])
        elif site == DROP or (parent != ABSENT and rows[parent] == ABSENT):
            continue
        elif parent == ABSENT:
            row = edited.add_instance(ABSENT, 0, name, totals[old], head)
        else:
            row = edited.add_instance(rows[parent], site, name, totals[old], head)
        if edited.instance_checksum[row] == 0:
            edited.instance_checksum[row] = profile.instance_checksum[old]
        edited.instance_attributes[row] |= profile.instance_attributes[old]
        rows[old] = row
    edited.contexts = vec[i64]([rows[old] for old in profile.contexts if rows[old] != ABSENT])
    return rows


class _Totals:
    """llvm-profgen weighs a total by instruction size, so it cannot be summed again from the records.

    The part of a total that its inlinees do not explain shrinks as the instance's own records do.
    """

    def __init__(self, profile: Profile, edits: Edits) -> None:
        self._profile = profile
        self.remaining = totals = profile.instance_total[:]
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
        self._own, self._inlined = own, inlined

    def of_record(self, record: i64) -> i64:
        """Its part of its instance's total."""
        row, count = self._profile.record_instance[record], self._profile.record_count[record]
        rest = unsigned(self._profile.instance_total[row]) - unsigned(self._inlined[row])
        return _scaled(rest, count, self._own[row]) if rest > 0 and count else count


def _shrunk(total: i64, own: i64, own_kept: i64, inlined: i64, inlined_kept: i64) -> i64:
    rest = unsigned(total) - unsigned(inlined)
    if rest < 0:  # nothing makes a total cover those of its inlinees
        return _scaled(unsigned(total), add_counts(own_kept, inlined_kept), add_counts(own, inlined))
    return add_counts(_scaled(rest, own_kept, own), inlined_kept)


def _scaled(amount: int, part: i64, whole: i64) -> i64:
    """Rounded up, since LLVM takes a total of 0 for no profile."""
    return stored(-(-amount * unsigned(part) // unsigned(whole)) if whole else amount)


def _copy_records(
    profile: Profile, edits: Edits, builder: _Builder, names: vec[i64], totals: _Totals
) -> None:
    edited, instances = builder.edited, builder.rows
    rows, homes = vec[i64]([ABSENT] * len(profile.record_count)), set[int]()
    for old in range(len(rows)):
        instance, location = instances[profile.record_instance[old]], edits.record_location[old]
        if location == DROP and old in edits.record_home:
            home, location = edits.record_home[old]
            instance = builder.instance(home, totals.of_record(old))
            homes.add(int(instance))
        if instance != ABSENT and location != DROP:
            count = profile.record_count[old]
            if edits.record_part and old in edits.record_part:
                elsewhere, part = edits.record_part[old]
                edited.add_record(instance, elsewhere, stored(part))
                count = stored(unsigned(count) - part)
            rows[old] = edited.add_record(instance, location, count)
    if len(profile.contexts):  # in which only the end of a context has records
        edited.contexts = vec[i64](list(edited.contexts) + sorted(homes.difference(edited.contexts)))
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
