"""The pseudo-probes of an ELF file."""

from functools import partial

from samplecheck.errors import MalformedError
from samplecheck.files.cursor import Cursor
from samplecheck.model.probes import ProbeReader, Probes
from samplecheck.programs.elf.container import DAMAGED_REMEDY, ElfImage
from samplecheck.programs.elf.probe_scan import ProbeTrees, read_descriptors

_DESCRIPTORS = ".pseudo_probe_desc"
_PROBES = ".pseudo_probe"


def probe_readers(image: ElfImage, overridden: frozenset[str]) -> list[ProbeReader]:
    has_probes = any(header.name == _DESCRIPTORS and header.is_stored for header in image.headers)
    return [partial(_read, image, overridden)] if has_probes else []


def _read(image: ElfImage, overridden: frozenset[str], probes: Probes) -> None:
    descriptors = []
    trees = ProbeTrees()
    try:
        # An object file has these sections once for each function.
        for header in image.headers:
            if header.name == _DESCRIPTORS:
                descriptors += read_descriptors(Cursor(image.contents(header), header.name, image.big_endian))
            elif header.name == _PROBES:
                trees.read(Cursor(image.contents(header), header.name, image.big_endian))
    except MalformedError as error:
        raise error.in_file(image.file.path, DAMAGED_REMEDY) from None
    probes.add(descriptors, trees.last_probes, trees.inlined, overridden)
