"""The order in which LLVM writes a profile. It depends on the content alone, not on the rows."""

from typing import Final

from librt.vecs import append, vec
from mypy_extensions import i64

from samplecheck.model.profile import Profile, stored, unsigned
from samplecheck.model.tables import ABSENT, Groups, encode_name

# An exclusive or with this turns a stored count into a key that sorts the largest first.
_DESCENDING: Final = (1 << 63) - 1


class _SortedGroups(Groups):
    """Sorted by two keys within each group."""

    def __init__(self, column: vec[i64], group_count: i64, major: vec[i64], minor: vec[i64]) -> None:
        super().__init__(column, group_count)
        for group in range(group_count):
            _sort(self._rows, self._starts[group], self._starts[group + 1], major, minor)


def _sort(rows: vec[i64], start: i64, end: i64, major: vec[i64], minor: vec[i64]) -> None:
    for at in range(start + 1, end):
        before, row = rows[at - 1], rows[at]
        if major[before] > major[row] or (major[before] == major[row] and minor[before] > minor[row]):
            keyed = sorted([(major[one], minor[one], one) for one in rows[start:end]])
            for place in range(start, end):
                rows[place] = keyed[place - start][2]
            return


def _used_names(profile: Profile, sort: bool) -> list[tuple[bytes, int]]:
    """Each with its row. The empty name comes first, sorted or not."""
    used = vec[bool]([False] * len(profile.names))
    for name in profile.instance_name:
        used[name] = True
    for name in profile.target_name:
        used[name] = True
    for counts in profile.vtables.values():
        for vtable in counts:
            used[vtable] = True
    names = [(encode_name(text), row) for row, text in enumerate(profile.names.texts) if used[row]]
    if not sort:
        return sorted(names, key=lambda entry: entry[0] != b"")
    return sorted(names, key=lambda entry: int(entry[0])) if profile.hashed_names else sorted(names)


class Order:
    """A function here is what has a header: a top-level instance, or a context."""

    def __init__(self, profile: Profile, sort_names: bool = True) -> None:
        self._profile = profile
        self.has_contexts = len(profile.contexts) > 0
        # The names that are in use, and for each row of the profile's names its place among them.
        listed = _used_names(profile, sort_names)
        self.names = [name for name, _ in listed]
        self.name_rows = [row for _, row in listed]
        self.name_index: vec[i64] = vec[i64]([ABSENT] * len(profile.names))
        for index, name_row in enumerate(self.name_rows):
            self.name_index[name_row] = index

        instances = len(profile.instance_name)
        locations = profile.record_location
        # By the parent's row plus 1, so that the top level is a group too.
        parents = profile.instance_parent[:]
        for instance in range(len(parents)):
            parents[instance] += 1
        names = self._indexes(profile.instance_name)
        self._children = _SortedGroups(parents, instances + 1, profile.instance_site, names)
        self._records = _SortedGroups(profile.record_instance, instances, locations, locations)
        ranks_of_targets = vec[i64]([count ^ _DESCENDING for count in profile.target_count])
        callees = self._indexes(profile.target_name)
        self._targets = _SortedGroups(profile.target_record, len(locations), ranks_of_targets, callees)
        self._vtable_sites: dict[int, list[int]] = {}
        for instance, location in sorted(profile.vtables):
            self._vtable_sites.setdefault(instance, []).append(location)

        self.functions_by_name: vec[i64] = self._contexts() if self.has_contexts else self.inlinees(ABSENT)
        ranks = [(self.total(row) ^ _DESCENDING, at, row) for at, row in enumerate(self.functions_by_name)]
        self.functions: vec[i64] = vec[i64]([row for _, _, row in sorted(ranks)])

    def _indexes(self, names: vec[i64]) -> vec[i64]:
        indexes = names[:]
        for row in range(len(names)):
            indexes[row] = self.name_index[names[row]]
        return indexes

    def _contexts(self) -> vec[i64]:
        """Each context comes just before the longer ones that start with it. LLVM's loader relies on that."""
        is_context = set(self._profile.contexts)
        contexts = vec[i64]()
        pending: list[int] = [ABSENT]
        while pending:
            row = pending.pop()
            if row in is_context:
                contexts = append(contexts, row)
            pending += list(self._children.rows(row + 1))[::-1]
        return contexts

    def name(self, row: i64) -> bytes:
        return self.names[self.name_index[row]]

    def total(self, instance: i64) -> i64:
        """As a file states it: that of a context leaves out the longer contexts."""
        totals = self._profile.instance_total
        if not self.has_contexts:
            return totals[instance]
        longer = sum([unsigned(totals[child]) for child in self._children.rows(instance + 1)])
        return stored(max(unsigned(totals[instance]) - longer, 0))

    def frames(self, context: i64) -> list[tuple[int, int]]:
        """Outermost first: each frame's name, and where it calls the next. The last has 0 for that."""
        profile = self._profile
        frames: list[tuple[int, int]] = []
        site: i64 = 0
        while context != ABSENT:
            frames.append((profile.instance_name[context], site))
            site = profile.instance_site[context]
            context = profile.instance_parent[context]
        return frames[::-1]

    def inlinees(self, instance: i64) -> vec[i64]:
        return vec[i64]() if self.has_contexts else self._children.rows(instance + 1)

    def records(self, instance: i64) -> vec[i64]:
        return self._records.rows(instance)

    def targets(self, record: i64) -> vec[i64]:
        return self._targets.rows(record)

    def vtable_sites(self, instance: i64) -> list[int]:
        return self._vtable_sites.get(instance, [])

    def vtables(self, instance: i64, location: i64) -> list[tuple[int, int]]:
        """The index of each vtable's name, and its count."""
        counts = self._profile.vtables[instance, location]
        return sorted([(int(self.name_index[name]), count) for name, count in counts.items()])
