"""The one profile model. Every format is read into these flat arrays."""

from enum import Enum
from typing import TYPE_CHECKING, Final, NamedTuple

from librt.vecs import append, vec
from mypy_extensions import i64

from samplecheck.model import kinds
from samplecheck.model.diagnostics import Diagnostic
from samplecheck.model.names.suffixes import unique_suffix
from samplecheck.model.tables import ABSENT, ChildTable, NameTable, PairTable
from samplecheck.model.targets import LLVM_FORMATS

if TYPE_CHECKING:
    from samplecheck.model.stacks import Stacks

# Counts are unsigned 64-bit numbers. The arrays hold their bits; `unsigned` gives the value.
_COUNT_RANGE: Final = 1 << 64
_SIGNED_RANGE: Final = 1 << 63
_SMALL_COUNT: Final = 1 << 61
SATURATED: Final = -1

# Bits of an instance's attributes.
SHOULD_BE_INLINED: Final = 2
DUPLICATED_INTO_BASE: Final = 4  # its samples are in the function's top-level instance too

MAX_INLINE_DEPTH: Final = 512
MAX_CONTEXT_FRAMES: Final = 4096

MIXED_CONTEXTS: Final = "the difference between its contexts and its plain functions or inlined calls"


class Keys(Enum):
    """What the locations of a profile mean."""

    BASE = "base"  # line offset and LLVM's base discriminator
    FLOW_SENSITIVE = "flow-sensitive"  # line offset and the whole discriminator
    GCOV = "gcov"  # line offset and the DWARF discriminator, in 16 bits
    CALL_EDGES = "call-edges"  # Go: line offset and callee, as `model/edges.py` packs them
    PROBES = "probes"  # pseudo-probe id
    COUNTERS = "counters"  # front-end instrumentation: which of the name's hashes, and a counter's index
    EDGE_COUNTERS = "edge-counters"  # the same for IR-level instrumentation, which nothing can match


_KINDS: Final = {
    Keys.CALL_EDGES: kinds.EDGES,
    Keys.PROBES: kinds.PROBES,
    Keys.COUNTERS: kinds.COUNTERS,
    Keys.EDGE_COUNTERS: kinds.COUNTERS,
}


class Summary(NamedTuple):
    """The figures of `llvm-profdata show --detailed-summary`."""

    functions: int  # at the top level, or at the end of a context
    records: int
    samples: int  # wraps at 64 bits, as LLVM's sum does
    hot_threshold: int


def unsigned(bits: i64) -> int:
    return int(bits) if bits >= 0 else int(bits) + _COUNT_RANGE


def stored(count: int) -> i64:
    """The inverse of `unsigned`, saturating at 2**64 - 1."""
    if count >= _COUNT_RANGE:
        return SATURATED
    return count if count < _SIGNED_RANGE else count - _COUNT_RANGE


def add_counts(a: i64, b: i64) -> i64:
    """Add two stored counts, saturating at 2**64 - 1."""
    if 0 <= a < _SMALL_COUNT and 0 <= b < _SMALL_COUNT:
        return a + b
    return stored(unsigned(a) + unsigned(b))


class Profile:
    """A forest of instances, each with its body records and their call targets.

    An instance is one copy of a function: at the top level, or inlined at a call site of its
    parent. A parent's row is always below its children's. Repeated entries add up.

    A calling context is stored as if each frame were inlined into its caller. A frame that only
    leads to other contexts has no records, and its checksum is 0, which always means unknown.
    """

    def __init__(self, path: str = "", format: str = "") -> None:  # `copy` gives no arguments
        self.path = path
        self.format = format
        # SHA-256 of the input after decompression, in hexadecimal.
        self.digest = ""
        self.keys = Keys.BASE
        # With hashed names, each name is the decimal MD5 hash of the real one.
        self.hashed_names = False
        # What the reader accepted although a compiler would refuse or misread it.
        self.warnings: list[Diagnostic] = []
        # Whether a byte order mark stands before the first function, whose name it is part of for LLVM.
        self.marks_first_name = False

        # A partial profile covers only some of the program, so absence does not mean cold.
        self.partial = False
        # The functions that the profiled binary had, sampled or not; empty without a symbol list.
        self.symbols: list[str] = []
        # How the file is stored, in words for people: "gzip", "split-layout", ...
        self.storage: list[str] = []
        # For a gcov file: "1", "2", "3" or "*704".
        self.gcov_version = ""
        # Its module list and working set, as they are stored. The records do not determine them.
        self.gcov_trailer = b""
        # What an LLVM binary profile says about itself. The compiler takes its word.
        self.stored_summary: Summary | None = None
        # For an extbinary file: the flags of each type of section.
        self.section_flags: dict[int, int] = {}
        # Whether an extbinary file says that its names keep `.__uniq`. None if the names will decide that.
        self.unique_flag: bool | None = None
        # What the file holds that has no place here, in words for people. It forbids writing.
        self.omissions: list[str] = []
        # For a Go profile: the call stacks that its edges are from.
        self.stacks: Stacks | None = None

        self.names = NameTable()
        # Only in gcov version 3. The source file of a row of `names`: a name has a row for each file.
        self.name_files: dict[int, str] = {}
        # When a top-level instance was first sampled, where the file says so. GCC orders functions by it.
        self.timestamps: dict[int, int] = {}

        self._instances = ChildTable()
        self.instance_total: vec[i64] = vec[i64]()
        self.instance_head: vec[i64] = vec[i64]()
        self.instance_checksum: vec[i64] = vec[i64]()
        self.instance_attributes: vec[i64] = vec[i64]()
        # In a context-sensitive profile, the instance of each context's last frame.
        self.contexts: vec[i64] = vec[i64]()

        self._records = PairTable()
        self.record_count: vec[i64] = vec[i64]()

        self._targets = PairTable()
        self.target_count: vec[i64] = vec[i64]()

        # For the virtual call at an instance and a location, the count of each vtable by its name.
        self.vtables: dict[tuple[int, int], dict[int, int]] = {}

    @property
    def keeps_unique(self) -> bool:
        """Whether LLVM looks a function up with its `.__uniq` suffix. Only extbinary can tell it not to."""
        if self.unique_flag is not None:
            return self.unique_flag
        return self.format != "extbinary" or any(map(unique_suffix, self.names.dotted))

    @property
    def readable_as(self) -> str:
        """What a unit must have in `reads`."""
        return f"gcov{self.gcov_version}" if self.gcov_version.isdigit() else LLVM_FORMATS

    @property
    def kind(self) -> kinds.ProfileKind:
        return _KINDS.get(self.keys, kinds.LINES)

    @property
    def instance_name(self) -> vec[i64]:
        return self._instances.name

    @property
    def instance_parent(self) -> vec[i64]:
        """`ABSENT` at the top level."""
        return self._instances.parent

    @property
    def instance_site(self) -> vec[i64]:
        """The call site's location in the parent."""
        return self._instances.place

    @property
    def record_instance(self) -> vec[i64]:
        return self._records.first

    @property
    def record_location(self) -> vec[i64]:
        return self._records.second

    @property
    def target_record(self) -> vec[i64]:
        return self._targets.first

    @property
    def target_name(self) -> vec[i64]:
        return self._targets.second

    def add_instance(self, parent: i64, site: i64, name: i64, total: i64, head: i64) -> i64:
        """For a top-level instance, `parent` is `ABSENT` and `site` is 0."""
        row = self._instances.add(parent, name, site)
        if row == len(self.instance_total):
            self.instance_total = append(self.instance_total, total)
            self.instance_head = append(self.instance_head, head)
            self.instance_checksum = append(self.instance_checksum, 0)
            self.instance_attributes = append(self.instance_attributes, 0)
        else:
            self.instance_total[row] = add_counts(self.instance_total[row], total)
            self.instance_head[row] = add_counts(self.instance_head[row], head)
        return row

    def add_context(self, names: vec[i64], sites: vec[i64], total: i64, head: i64) -> i64:
        """Frames come outermost first, and `sites[i]` is where frame `i` calls the next."""
        row: i64 = ABSENT
        site: i64 = 0
        last = len(names) - 1
        for frame in range(last + 1):
            row = self.add_instance(row, site, names[frame], total, head if frame == last else 0)
            site = sites[frame]
        self.contexts = append(self.contexts, row)
        return row

    def add_record(self, instance: i64, location: i64, count: i64) -> i64:
        row = self._records.add(instance, location)
        if row == len(self.record_count):
            self.record_count = append(self.record_count, count)
        else:
            self.record_count[row] = add_counts(self.record_count[row], count)
        return row

    def add_target(self, record: i64, name: i64, count: i64) -> i64:
        row = self._targets.add(record, name)
        if row == len(self.target_count):
            self.target_count = append(self.target_count, count)
        else:
            self.target_count[row] = add_counts(self.target_count[row], count)
        return row

    def add_vtable(self, instance: i64, location: i64, name: i64, count: i64) -> None:
        counts = self.vtables.setdefault((instance, location), {})
        counts[name] = add_counts(counts.get(name, 0), count)

    def inline_parents(self) -> vec[i64]:
        """For each instance, the one through which alone the compiler can find it, or `ABSENT`.

        A context has none: Clang merges it into its function's base profile, whatever became of the caller.
        """
        parents = self.instance_parent[:]
        for row in self.contexts:
            while parents[row] != ABSENT:
                caller = parents[row]
                parents[row] = ABSENT
                row = caller
        return parents

    def find_instance(self, parent: i64, site: i64, name: i64) -> i64:
        return self._instances.find(parent, name, site)

    def find_top_level(self, name: i64) -> i64:
        return self.find_instance(ABSENT, 0, name)

    def find_record(self, instance: i64, location: i64) -> i64:
        return self._records.find(instance, location)
