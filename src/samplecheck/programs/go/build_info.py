"""`.go.buildinfo`: the version of Go, the modules and the settings of the build."""

from samplecheck.files.cursor import Cursor
from samplecheck.files.text import unescape
from samplecheck.model.go_build import BuildInfo
from samplecheck.model.tables import decode_name

SECTION = ".go.buildinfo"
_MAGIC = b"\xff Go buildinf:"
_HEADER_SIZE = 32
_HAS_STRINGS = 2
# The text about the modules stands between two markers.
_MARKER_SIZE = 16


def read_build_info(data: bytes) -> BuildInfo:
    cursor = Cursor(data, SECTION)
    if cursor.take(len(_MAGIC)) != _MAGIC:
        raise cursor.error("the section does not start as Go's build information does")
    _pointer_size, flags = cursor.u8(), cursor.u8()
    if not flags & _HAS_STRINGS:
        return BuildInfo("a Go before 1.18")
    cursor.seek(_HEADER_SIZE)
    version = decode_name(cursor.take(cursor.uleb()))
    text = decode_name(cursor.take(cursor.uleb())[_MARKER_SIZE:-_MARKER_SIZE])
    facts: dict[str, list[str]] = {}
    for line in text.split("\n"):
        kind, _, rest = line.partition("\t")
        facts.setdefault(kind, []).append(rest.partition("\t")[0])
    settings = (setting.partition("=") for setting in facts.get("build", []))
    return BuildInfo(
        version,
        main_path=facts.get("path", [""])[0],
        module=facts.get("mod", [""])[0],
        dependencies=frozenset(facts.get("dep", [])),
        settings={key: unescape(value[1:-1]) if value[:1] == '"' else value for key, _, value in settings},
    )
