"""With several jobs and many ELF files, workers read whole files ahead of their turn."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from samplecheck.files.access import TargetFile, device_format
from samplecheck.files.collect import Collector
from samplecheck.files.kinds import FileKind
from samplecheck.programs.elf.debug_files import DebugFiles
from samplecheck.programs.options import ReadOptions

if TYPE_CHECKING:
    from samplecheck.programs.elf.reader import Share

Key = tuple[str, int]
"""A file that was named or found, and the place of a member in it."""


class Ahead:
    def __init__(
        self, files: list[TargetFile], collector: Collector, debug_files: DebugFiles, options: ReadOptions
    ) -> None:
        self._leaves: dict[Key, TargetFile] = {}
        self._shares: Iterator[tuple[Key, Share | None]] = iter(())
        if options.jobs == 1 or (len(files) == 1 and files[0].kind() is FileKind.ELF):
            return
        from samplecheck.programs.elf import reader
        from samplecheck.programs.elf.workers import in_workers

        leaves = {
            (file.path, index): leaf
            for file in files
            for index, leaf in enumerate(collector.leaves(file, lambda _: None))
            if leaf.kind() is FileKind.ELF and not device_format(leaf)
        }
        sizes = [leaf.size for leaf in leaves.values()]
        # Where one file is a worker's share or more, it is better to spread the units of each.
        if sum(sizes) >= options.jobs * reader.SMALLEST_BATCH and max(sizes) * options.jobs < sum(sizes):
            self._leaves = leaves
            shares = in_workers(
                lambda key: reader.read_share(leaves[key], debug_files, options.overridden),
                list(leaves),
                options,
            )
            self._shares = zip(leaves, shares, strict=True)

    def take(self, key: Key) -> "Share | None":
        """Ask in the order of the files. Those that are passed over are dropped."""
        if key not in self._leaves:
            return None
        return next((share for found, share in self._shares if found == key), None)
