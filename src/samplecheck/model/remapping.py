"""Equivalences between fragments of mangled names, as in Clang's `-fprofile-remapping-file`."""


class Remapping:
    def canonical(self, name: str) -> str:
        return name
