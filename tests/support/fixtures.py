"""Names for the files under fixtures/, which fixtures/README.md describes."""

from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
FIXTURES = ROOT / "fixtures"


@dataclass(frozen=True)
class Fixture:
    """One program: `CALC.profile`, `CALC.build("edited")`, `CALC.source("edited")`."""

    folder: Path

    @property
    def profile(self):
        return self.folder / "profile.txt"

    @property
    def extbinary(self):
        return self.folder / "profile.afdo"

    def build(self, name):
        """A built file. A wrong name fails here, so that it cannot pass for a test of bad input."""
        return (self.folder / "bin" / name).resolve(strict=True)

    def builds(self):
        return sorted((self.folder / "bin").iterdir())

    def source(self, version="original"):
        return (self.folder / version).resolve(strict=True)


FIRST = Fixture(FIXTURES / "first")
CALC = Fixture(FIXTURES / "calc")
BRANCHES = Fixture(FIXTURES / "branches")
SHAPES = Fixture(FIXTURES / "shapes")
KERNEL = Fixture(FIXTURES / "kernel")
LOOKUPS = Fixture(FIXTURES / "lookups")
NAMES = Fixture(FIXTURES / "names")
PROBES = Fixture(FIXTURES / "probes")
REACH = Fixture(FIXTURES / "reach")
RUST = Fixture(FIXTURES / "rust")
