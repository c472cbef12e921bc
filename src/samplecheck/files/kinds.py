"""What a file is, told from its first bytes, and what to do about one that cannot be used."""

import re
from collections.abc import Iterator
from enum import Enum, auto
from itertools import islice

from samplecheck.errors import SamplecheckError
from samplecheck.files.text import decode_text

# How much of a file `identify` wants to see, after the comments and blank lines at its top.
HEAD_SIZE = 4096
MAX_PREAMBLE_SIZE = 16 << 20


class FileRole(Enum):
    PROFILE = auto()
    TARGET = auto()
    WRAPPER = auto()  # compression; what is inside decides
    OTHER = auto()


_CONVERT_PERF = (
    "convert it with `llvm-profgen --binary=PROGRAM {}=FILE --output=PROFILE`, or for GCC with `create_gcov`"
)
_MERGE = "index it with `llvm-profdata merge FILE -o app.profdata`, from the LLVM that built the program"
_USE_IR = "pass the program's LLVM IR instead (`clang -g -fdebug-info-for-profiling -emit-llvm -c`)"
_BESIDE_PROPELLER = "pass the AutoFDO profile, which the build takes with `-fprofile-sample-use`"
_MAKE_PROFILE = "pass an LLVM sample profile (text or binary) or a GCC .afdo file"
_MAKE_TARGET = "pass an ELF file, an archive of them, LLVM IR or GPU code, built with debug information"


class FileKind(Enum):
    TEXT_PROFILE = FileRole.PROFILE, "an LLVM text sample profile"
    RAW_PROFILE = FileRole.PROFILE, "an LLVM raw binary sample profile"
    COMPACT_PROFILE = FileRole.PROFILE, "an LLVM compact binary sample profile"
    EXTBINARY_PROFILE = FileRole.PROFILE, "an LLVM extbinary sample profile"
    GCOV_PROFILE = FileRole.PROFILE, "a GCC AutoFDO profile"
    PROFDATA = FileRole.PROFILE, "an indexed instrumentation profile (.profdata)"
    PROFTEXT = FileRole.PROFILE, "an instrumentation profile in text form"
    PPROF = FileRole.PROFILE, "a pprof profile"
    PREPROFILE = FileRole.PROFILE, "a preprocessed Go profile"
    ROCPROF_SYS = FileRole.PROFILE, "coverage JSON from rocprof-sys"

    ELF = FileRole.TARGET, "an ELF file"
    ARCHIVE = FileRole.TARGET, "an ar archive"
    THIN_ARCHIVE = FileRole.TARGET, "a thin ar archive"
    LLVM_IR = FileRole.TARGET, "LLVM IR"
    BITCODE = FileRole.TARGET, "LLVM bitcode"
    PTX = FileRole.TARGET, "PTX assembly"
    FATBIN = FileRole.TARGET, "a CUDA fat binary"
    OFFLOAD_BUNDLE = FileRole.TARGET, "a Clang offload bundle"

    GZIP = FileRole.WRAPPER, "compressed with gzip", "decompress it with `gunzip`"
    XZ = FileRole.WRAPPER, "compressed with xz", "decompress it with `unxz`"
    BZIP2 = FileRole.WRAPPER, "compressed with bzip2", "decompress it with `bunzip2`"
    ZSTD = FileRole.WRAPPER, "compressed with zstd", "decompress it with `unzstd`"

    PERF_DATA = (
        FileRole.OTHER,
        "a perf recording",
        "make a profile of it with `samplecheck convert FILE PROGRAM -o PROFILE`, or pass it as --recent",
    )
    PERF_SCRIPT = FileRole.OTHER, "the output of `perf script`", _CONVERT_PERF.format("--perfscript")
    ADDRESS_COUNTS = (
        FileRole.OTHER,
        "a profile of addresses, not yet symbolised",
        _CONVERT_PERF.format("--unsymbolized-profile"),
    )
    PROFRAW = FileRole.OTHER, "a raw instrumentation profile (.profraw)", _MERGE
    GCDA = (
        FileRole.OTHER,
        "GCC instrumentation data (.gcda or .gcno)",
        "samplecheck reads sample profiles: record one with `perf record -b` and `create_gcov`",
    )
    BOLT_PROFILE = (
        FileRole.OTHER,
        "a BOLT profile",
        "`llvm-bolt` reports how stale it is; for samplecheck, convert the perf.data with `llvm-profgen`",
    )
    PROPELLER_PROFILE = (FileRole.OTHER, "a Propeller profile of basic block clusters", _BESIDE_PROPELLER)
    SYMBOL_ORDER = (FileRole.OTHER, "a list of symbols, such as Propeller's order file", _BESIDE_PROPELLER)
    GPERFTOOLS = (
        FileRole.OTHER,
        "a CPU profile of gperftools",
        "view it with `pprof`; for samplecheck, record with `perf record -b` and convert with `llvm-profgen`",
    )
    MACH_O = FileRole.OTHER, "a Mach-O file", _USE_IR
    COVERAGE_CONTAINER = (
        FileRole.OTHER,
        "a coverage mapping without code",
        "pass it as the target of an instrumentation profile",
    )
    PE = FileRole.OTHER, "a Windows PE or PDB file", _USE_IR
    WASM = FileRole.OTHER, "a WebAssembly module", _USE_IR
    PACKAGE = FileRole.OTHER, "a tar, zip, deb or rpm package", "unpack it and pass the file inside"
    LFS_POINTER = FileRole.OTHER, "a Git LFS pointer", "fetch the real file with `git lfs pull`"
    WEB_PAGE = (FileRole.OTHER, "an HTML or XML page", "if it is a download, the server sent an error page")
    SCRIPT = FileRole.OTHER, "a script", "if it wraps a program, pass the program that it starts"
    SOURCE = (
        FileRole.OTHER,
        "source code",
        "pass the profile, then the program compiled with `-g` (Clang: `-g -fdebug-info-for-profiling`)",
    )
    EMPTY = FileRole.OTHER, "empty", "check the step that wrote it"
    TEXT = FileRole.OTHER, "text of an unknown kind"
    UNKNOWN = FileRole.OTHER, "binary data of an unknown kind"

    def __init__(self, role: FileRole, description: str, remedy: str = "") -> None:
        """The description completes "the file is ..."."""
        self.role = role
        self.description = description
        self.remedy = remedy

    def refusal(self, path: str, wanted: FileRole) -> SamplecheckError:
        """The error for a file of this kind where a profile or a target is wanted."""
        is_profile = wanted is FileRole.PROFILE
        cause = f"the file is {self.description}"
        if self is FileKind.PROFRAW and is_profile:
            cause += ", which only its own version of LLVM can read"
        elif self is not FileKind.EMPTY:
            cause += ", not a sample profile" if is_profile else ", not a program that samplecheck reads"
        is_target = self.role is FileRole.TARGET or self in MAPPING_TARGETS
        if is_target if is_profile else self.role is FileRole.PROFILE:
            advice = "the arguments may be swapped: one profile comes first, then the program"
        else:
            advice = self.remedy or (_MAKE_PROFILE if is_profile else _MAKE_TARGET)
        return SamplecheckError(cause, remedy=advice, path=path)


# Targets for an instrumentation profile only.
MAPPING_TARGETS = (FileKind.MACH_O, FileKind.COVERAGE_CONTAINER)

_LLVM_MAGIC = rb"\xd0\xb1\xf4\xc9\x94\xa8\x53"
_BINARY_PATTERNS = (
    (rb"\x7fELF", FileKind.ELF),
    (rb"\xff\xe5" + _LLVM_MAGIC, FileKind.RAW_PROFILE),
    (rb"\x84\xe4" + _LLVM_MAGIC, FileKind.EXTBINARY_PROFILE),
    (rb"\x82\xe4" + _LLVM_MAGIC, FileKind.COMPACT_PROFILE),
    # .gcda files have the same magic, and the version of GCC where AutoFDO has a small number.
    (rb"adcg(.\0\0\0|\*704)", FileKind.GCOV_PROFILE),
    (rb"(adcg|oncg)[*Rpe]\d\d.", FileKind.GCDA),
    (rb"!<arch>\ndebian-binary|PK\x03\x04|\xed\xab\xee\xdb|.{257}ustar[ \0]", FileKind.PACKAGE),
    (rb"!<arch>\n", FileKind.ARCHIVE),
    (rb"!<thin>\n", FileKind.THIN_ARCHIVE),
    (rb"BC\xc0\xde|\xde\xc0\x17\x0b", FileKind.BITCODE),
    (rb"\x50\xed\x55\xba", FileKind.FATBIN),
    (rb"__CLANG_OFFLOAD_BUNDLE__|CCOB.\0|\x10\xff\x10\xad", FileKind.OFFLOAD_BUNDLE),
    (rb"\x1f\x8b", FileKind.GZIP),
    (rb"\xfd7zXZ\0", FileKind.XZ),
    (rb"BZh[1-9](1AY&SY|\x17rE8P\x90)", FileKind.BZIP2),
    (rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18", FileKind.ZSTD),
    (rb"PERFILE2|2ELIFREP|PERFFILE", FileKind.PERF_DATA),
    (rb"\x81[rR]forpl\xff|\xfflprof[rR]\x81", FileKind.PROFRAW),
    (rb"\xfflprofi\x81", FileKind.PROFDATA),
    (rb"llvmcovm", FileKind.COVERAGE_CONTAINER),
    (
        rb"[\xce\xcf]\xfa\xed\xfe|\xfe\xed\xfa[\xce\xcf]|\xca\xfe\xba[\xbe\xbf]\0\0\0[\x01-\x1f]",
        FileKind.MACH_O,
    ),
    (rb"MZ.{0,62}\0|Microsoft C/C\+\+ MSF|\x64[\x86\xaa].\0", FileKind.PE),
    (rb"\0asm", FileKind.WASM),
    # A protocol buffer that starts with a value type or with the empty string, perhaps after a timestamp.
    (rb"(\x48[\x80-\xff]{0,9}.)?([\x0a\x5a][\x04-\x08]\x08.{1,3}\x10|\x32\0[\x0a\x32])", FileKind.PPROF),
    (rb"\0{8}\x03\0{15}", FileKind.GPERFTOOLS),
)
_PREAMBLE = re.compile(r"(?:\s++|(?:;|#|//)[^\r\n]*+|/\*.*?(?:\*/|\Z))*+", re.DOTALL)
_TEXT_PATTERNS = (
    (r"\A\s*GO PREPROFILE ", FileKind.PREPROFILE),
    (r'\A\s*\{\s*"(rocprofsys|omnitrace)"', FileKind.ROCPROF_SYS),
    (r"\A(\s*#[^\n]*\n)*\s*[^\s#;/][^\n]*:\d+:\d+[ \t\r]*$", FileKind.TEXT_PROFILE),
    (r"\A#!", FileKind.SCRIPT),
    (r"\Aversion https://git-lfs", FileKind.LFS_POINTER),
    (r"\A\s*<(?i:!doctype|html|\?xml)", FileKind.WEB_PAGE),
    (
        r"^(; ModuleID =|source_filename =|target (triple|datalayout) =|(define|declare) [^\n]*@)",
        FileKind.LLVM_IR,
    ),
    # Without those lines at its top, a module can start with any number of types, globals or nodes.
    (
        r"\A(\s*;.*)*+\s*(%.+ = type |@.+ = .*\b(global|constant|alias|ifunc) |\$.+ = comdat "
        r"|!\S+ = (distinct )?!|attributes #\d+ = |module asm \"|(define|declare) .*@)",
        FileKind.LLVM_IR,
    ),
    (r"(^|\r)[ \t]*\.version \d+\.\d|^// Generated by (NVIDIA NVVM|LLVM NVPTX)", FileKind.PTX),
    (r"^[012] \S+ [0-9a-f]+ ([012] \S+ [0-9a-f]+ \d+ )?\d+\r?$|^  profile-version:", FileKind.BOLT_PROFILE),
    # What `perf2bolt --pa` takes: branches, ranges and traces.
    (r"^[BFfTR]( (\w+:)?[0-9a-fx]+){2,3} \d+( \d+)?\r?$", FileKind.BOLT_PROFILE),
    (r"\A(\s*[#@][^\n]*\n)*\s*(v\d\b(\s*#[^\n]*\n)*\s*([mf] \S|!|\Z)|![^\s!])", FileKind.PROPELLER_PROFILE),
    (r"\A(\s*#[^\n]*\n)*+\s*+([A-Za-z_.$][\w.$]*+(\r?\n\s*+|\Z)){2,}+\Z", FileKind.SYMBOL_ORDER),
    (
        r"^(?!#).*(PERF_RECORD_MMAP|0x[0-9a-f]+/0x[0-9a-f]+/| (cycles|cpu-clock|task-clock)\S*: )",
        FileKind.PERF_SCRIPT,
    ),
    (r"\A\d+\r?\n[0-9a-f]+-[0-9a-f]+:\d+\s", FileKind.ADDRESS_COUNTS),
    (r"(^|\r)(# Func Hash:|:(ir|csir|fe|single_byte_coverage)\s)", FileKind.PROFTEXT),
    # Without its comments: a name, then a hash, a number of counters and the first count.
    (r"\A(\s*#[^\n]*\n)*\s*[^\s#\d][^\n]*\n((\s*#[^\n]*\n)*\s*\d+[ \t\r]*$){3}", FileKind.PROFTEXT),
    # A profile with a mistake at its top, which the reader will point out.
    (r"^ *\d+(\.\d+)?: \d", FileKind.TEXT),
    (r"^(# ?(include|define|ifndef|pragma) |(pub )?fn |\w[^\n(]*\([^\n]*\)\s*[{;])", FileKind.SOURCE),
)


def read_head(chunks: Iterator[bytes]) -> bytes:
    """As much as `identify` needs, out of chunks of `HEAD_SIZE` bytes."""
    head = next(chunks, b"")
    while HEAD_SIZE <= len(head) <= MAX_PREAMBLE_SIZE and not _binary_kind(head):
        text = decode_text(head, "replace")
        if len(text) - _preamble_size(text) >= HEAD_SIZE // 4:
            break
        if not (more := b"".join(islice(chunks, len(head) // HEAD_SIZE))):
            break
        head += more
    return head


def _binary_kind(head: bytes) -> FileKind | None:
    return next((kind for magic, kind in _BINARY_PATTERNS if re.match(magic, head, re.DOTALL)), None)


def _preamble_size(text: str) -> int:
    found = _PREAMBLE.match(text)
    return found.end() if found else 0


def identify(head: bytes) -> FileKind:
    """`head` comes from `read_head`. A damaged or oddly typed text profile can come out as `TEXT`."""
    if binary := _binary_kind(head):
        return binary
    text = decode_text(head, "replace")
    # The middle of a long preamble would only cost time.
    start = _preamble_size(text)
    resume = max(text.rfind("\n", 0, max(start - HEAD_SIZE, 0)), HEAD_SIZE)
    text = text[:HEAD_SIZE] + text[resume : start + HEAD_SIZE]
    if not text.strip():
        return FileKind.EMPTY
    # A text file can end in NUL bytes where a crash left it unwritten.
    if re.search(r"[\0-\x08]", text.rstrip("\0") or "\0"):
        return FileKind.UNKNOWN
    for pattern, kind in _TEXT_PATTERNS:
        if re.search(pattern, text, re.MULTILINE):
            return kind
    return FileKind.TEXT
