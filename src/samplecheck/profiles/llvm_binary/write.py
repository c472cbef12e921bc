"""The tables and function bodies of LLVM's binary profiles, as bytes."""

from typing import Final

from librt.strings import BytesWriter, write_i64_le
from librt.vecs import vec
from mypy_extensions import i64

from samplecheck.files.cursor import LEB_BITS, LEB_MORE, LEB_PAYLOAD
from samplecheck.model.location import discriminator_of, offset_of
from samplecheck.model.profile import Profile, stored
from samplecheck.model.summary import summarise_in_detail
from samplecheck.profiles.order import Order

# What a shift by one byte's payload leaves of 64 bits. It clears the copies of the sign.
_LEB_REST: Final = (1 << 57) - 1


def ulebs(numbers: list[int]) -> bytes:
    out = BytesWriter()
    for number in numbers:
        _uleb(out, stored(number))
    return out.getvalue()


def _uleb(out: BytesWriter, bits: i64) -> None:
    while bits < 0 or bits > LEB_PAYLOAD:
        out.append(bits & LEB_PAYLOAD | LEB_MORE)
        bits = (bits >> LEB_BITS) & _LEB_REST
    out.append(bits)


def _location(out: BytesWriter, location: i64) -> None:
    _uleb(out, offset_of(location))
    _uleb(out, discriminator_of(location))


class LlvmEncoder:
    """Each method gives one part of a file."""

    def __init__(self, profile: Profile, with_vtables: bool = False) -> None:
        self._profile = profile
        self._with_vtables = with_vtables
        self.order = Order(profile)
        self._context_index: dict[int, int] = {}
        if self.order.has_contexts:
            self._context_index = {row: index for index, row in enumerate(self.order.functions_by_name)}
        # Where each function starts in the result of `functions`.
        self._positions: dict[int, int] = {}

    def summary(self) -> bytes:
        summary = summarise_in_detail(self._profile)
        numbers = [*summary[:-1], len(summary.cutoffs)]
        for cutoff in summary.cutoffs:
            numbers += [cutoff.millionths, cutoff.smallest_count, cutoff.records]
        return ulebs(numbers)

    def names(self) -> bytes:
        names = self.order.names
        count = ulebs([len(names)])
        # Joined in one step, since the names are most of a large file.
        return b"\0".join([count + names[0], *names[1:], b""]) if names else count

    def hashes(self, fixed_length: bool) -> bytes:
        out = BytesWriter()
        _uleb(out, len(self.order.names))
        for name in self.order.names:
            if fixed_length:
                write_i64_le(out, stored(int(name)))
            else:
                _uleb(out, stored(int(name)))
        return out.getvalue()

    def contexts(self) -> bytes:
        out = BytesWriter()
        _uleb(out, len(self._context_index))
        for row in self._context_index:
            frames = self.order.frames(row)
            _uleb(out, len(frames))
            for name, site in frames:
                self._name(out, name)
                _location(out, site)
        return out.getvalue()

    def functions(self, rows: vec[i64]) -> bytes:
        out = BytesWriter()
        for row in rows:
            self._positions[row] = len(out)
            _uleb(out, self._profile.instance_head[row])
            self._key(out, row)
            self._body(out, row)
        return out.getvalue()

    def offsets(self, rows: vec[i64], base: i64 = 0) -> bytes:
        """Of functions that are already encoded."""
        out = BytesWriter()
        _uleb(out, len(rows))
        for row in rows:
            self._key(out, row)
            _uleb(out, base + self._positions[row])
        return out.getvalue()

    def metadata(self, with_checksums: bool, with_attributes: bool) -> bytes:
        out = BytesWriter()
        if with_checksums or with_attributes:
            for row in self.order.functions:
                self._key(out, row)
                self._instance_metadata(out, row, with_checksums, with_attributes)
        return out.getvalue()

    def _body(self, out: BytesWriter, row: i64) -> None:
        profile, order = self._profile, self.order
        _uleb(out, order.total(row))
        records = order.records(row)
        _uleb(out, len(records))
        for record in records:
            _location(out, profile.record_location[record])
            _uleb(out, profile.record_count[record])
            targets = order.targets(record)
            _uleb(out, len(targets))
            for target in targets:
                self._name(out, profile.target_name[target])
                _uleb(out, profile.target_count[target])

        inlinees = order.inlinees(row)
        _uleb(out, len(inlinees))
        for inlinee in inlinees:
            self._call_site(out, inlinee)
            self._body(out, inlinee)
        if self._with_vtables:
            self._vtables(out, row)

    def _vtables(self, out: BytesWriter, row: i64) -> None:
        sites = self.order.vtable_sites(row)
        _uleb(out, len(sites))
        for location in sites:
            _location(out, location)
            vtables = self.order.vtables(row, location)
            _uleb(out, len(vtables))
            for index, count in vtables:
                _uleb(out, index)
                _uleb(out, count)

    def _instance_metadata(
        self, out: BytesWriter, row: i64, with_checksums: bool, with_attributes: bool
    ) -> None:
        if with_checksums:
            _uleb(out, self._profile.instance_checksum[row])
        if with_attributes:
            _uleb(out, self._profile.instance_attributes[row])
        if not self.order.has_contexts:
            inlinees = self.order.inlinees(row)
            _uleb(out, len(inlinees))
            for inlinee in inlinees:
                self._call_site(out, inlinee)
                self._instance_metadata(out, inlinee, with_checksums, with_attributes)

    def _call_site(self, out: BytesWriter, inlinee: i64) -> None:
        _location(out, self._profile.instance_site[inlinee])
        self._name(out, self._profile.instance_name[inlinee])

    def _key(self, out: BytesWriter, row: i64) -> None:
        if self.order.has_contexts:
            _uleb(out, self._context_index[row])
        else:
            self._name(out, self._profile.instance_name[row])

    def _name(self, out: BytesWriter, name: i64) -> None:
        _uleb(out, self.order.name_index[name])
