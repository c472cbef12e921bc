"""LLVM's text format, as `llvm-profdata merge --sample --text` writes it."""

from collections.abc import Iterator
from typing import Final

from librt.strings import BytesWriter
from mypy_extensions import i64

from samplecheck.model.location import OFFSET_MASK, discriminator_of, offset_of
from samplecheck.model.profile import Keys, Profile, unsigned
from samplecheck.profiles.order import Order

_LINE_FEED: Final = 0x0A
_SPACE: Final = 0x20
_DOT: Final = 0x2E
_ZERO: Final = 0x30
_COLON: Final = 0x3A

_PIECE_SIZE: Final = 1 << 18


def write_text(profile: Profile) -> Iterator[bytes]:
    order = Order(profile)
    writer = _TextWriter(profile, order)
    for row in order.functions:
        writer.function(row)
        if len(writer.out) >= _PIECE_SIZE:
            yield writer.out.getvalue()
            writer.out.truncate(0)
    yield writer.out.getvalue()


class _TextWriter:
    def __init__(self, profile: Profile, order: Order) -> None:
        self.out = BytesWriter()
        self._profile = profile
        self._order = order
        self._has_checksums = profile.keys is Keys.PROBES
        self._has_vtables = bool(profile.vtables)
        self._marks_flat = "split-layout" in profile.storage

    def function(self, row: i64) -> None:
        order = self._order
        if order.has_contexts:
            self._context(row)
        else:
            self.out.write(order.name(self._profile.instance_name[row]))
        self._count(order.total(row))
        self._count(self._profile.instance_head[row])
        self.out.append(_LINE_FEED)
        self._body(row, 1)
        if self._marks_flat and len(order.inlinees(row)) == 0:
            self.out.write(b" !Flat\n")

    def _context(self, row: i64) -> None:
        out = self.out
        frames = self._order.frames(row)
        out.write(b"[")
        for name, site in frames[:-1]:
            out.write(self._order.name(name))
            out.append(_COLON)
            self._location(site)
            out.write(b" @ ")
        out.write(self._order.name(frames[-1][0]))
        out.write(b"]")

    def _body(self, row: i64, depth: i64) -> None:
        profile, order, out = self._profile, self._order, self.out
        for record in order.records(row):
            location = profile.record_location[record]
            self._entry(depth, location)
            self._number(profile.record_count[record])
            for target in order.targets(record):
                out.append(_SPACE)
                out.write(order.name(profile.target_name[target]))
                self._count(profile.target_count[target])
            out.append(_LINE_FEED)
        if self._has_vtables:
            self._vtables(row, depth)
        for inlinee in order.inlinees(row):
            self._entry(depth, profile.instance_site[inlinee])
            out.write(order.name(profile.instance_name[inlinee]))
            self._count(profile.instance_total[inlinee])
            out.append(_LINE_FEED)
            self._body(inlinee, depth + 1)
        if self._has_checksums:
            self._metadata(depth, b"!CFGChecksum: ", profile.instance_checksum[row])
        if profile.instance_attributes[row]:
            self._metadata(depth, b"!Attributes: ", profile.instance_attributes[row])

    def _vtables(self, row: i64, depth: i64) -> None:
        for location in self._order.vtable_sites(row):
            self._entry(depth, location)
            self.out.write(b"vtables ")
            for index, count in self._order.vtables(row, location):
                self.out.write(self._order.names[index])
                self._count(count)
                # The last space makes LLVM 19 refuse the line, which it would take for an inlined call.
                self.out.append(_SPACE)
            self.out.append(_LINE_FEED)

    def _metadata(self, depth: i64, label: bytes, value: i64) -> None:
        self._indent(depth)
        self.out.write(label)
        self._number(value)
        self.out.append(_LINE_FEED)

    def _entry(self, depth: i64, location: i64) -> None:
        self._indent(depth)
        self._location(location)
        self.out.append(_COLON)
        self.out.append(_SPACE)

    def _indent(self, depth: i64) -> None:
        for _ in range(depth):
            self.out.append(_SPACE)

    def _location(self, location: i64) -> None:
        self._number(offset_of(location))
        # LLVM reads an offset beyond 16 bits only if a discriminator follows.
        if discriminator_of(location) or offset_of(location) > OFFSET_MASK:
            self.out.append(_DOT)
            self._number(discriminator_of(location))

    def _count(self, count: i64) -> None:
        self.out.append(_COLON)
        self._number(count)

    def _number(self, bits: i64) -> None:
        if bits < 0:
            self.out.write(str(unsigned(bits)).encode())
            return
        if bits >= 10:
            self._number(bits // 10)
        self.out.append(_ZERO + bits % 10)
