"""One compiled function as runs of addresses."""

from typing import Final

from librt.vecs import append, vec
from mypy_extensions import i64

from samplecheck.model.tables import PairTable
from samplecheck.model.targets import SourceFile

NO_ADDRESS: Final = -1


class CodeMap:
    """One compiled function, cut into runs of code that share an inline stack.

    Scope 0 is the function itself. The others are inlined calls, each after its parent.
    Addresses are the bits of unsigned numbers.
    """

    def __init__(self) -> None:
        # Pairs of a parent and a call's location, and pairs of a row of those and a function.
        self._sites = PairTable()
        self._scopes = PairTable()
        self.scope_parent: vec[i64] = vec[i64]()
        self.scope_location: vec[i64] = vec[i64]()

        self.run_scope: vec[i64] = vec[i64]()
        self.run_location: vec[i64] = vec[i64]()
        self.run_address: vec[i64] = vec[i64]()
        self.run_size: vec[i64] = vec[i64]()
        # For functions that are declared nowhere, as GCC's lambdas are: the file of their first line.
        self.files: dict[int, SourceFile] = {}
        # By scope, where the function's file may be another than the program has for it.
        self.other_files: dict[int, SourceFile] = {}

    @property
    def scope_function(self) -> vec[i64]:
        """A row of the program's functions."""
        return self._scopes.second

    def add_scope(self, parent: i64, location: i64, function: i64) -> i64:
        """Copies of one call, as unrolling makes them, are one scope."""
        scope = self._scopes.add(self._sites.add(parent, location), function)
        if scope == len(self.scope_parent):
            self.scope_parent = append(self.scope_parent, parent)
            self.scope_location = append(self.scope_location, location)
        return scope

    def add_run(self, scope: i64, location: i64, address: i64, size: i64) -> None:
        self.run_scope = append(self.run_scope, scope)
        self.run_location = append(self.run_location, location)
        self.run_address = append(self.run_address, address)
        self.run_size = append(self.run_size, size)
