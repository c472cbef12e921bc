"""Git repositories that tests make, free of the developer's own Git settings."""

import os
import subprocess
from dataclasses import dataclass
from pathlib import Path

ISOLATED = {
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_CONFIG_NOSYSTEM": "1",
    **{f"GIT_{role}_NAME": "test" for role in ("AUTHOR", "COMMITTER")},
    **{f"GIT_{role}_EMAIL": "test@example.com" for role in ("AUTHOR", "COMMITTER")},
}


@dataclass(frozen=True)
class Repository:
    top: Path

    @classmethod
    def create(cls, top, files):
        """Its first commit has the tag `old`."""
        repository = cls(Path(top).absolute())
        repository.top.mkdir(parents=True, exist_ok=True)
        repository.git("init", "-q")
        repository.commit(files, "Start")
        repository.git("tag", "old")
        return repository

    def git(self, *arguments):
        environment = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
        command = ["git", "-c", "protocol.file.allow=always", *map(str, arguments)]
        return subprocess.check_output(command, cwd=self.top, env=environment | ISOLATED)

    def write(self, files):
        """None deletes a file."""
        for name, text in files.items():
            path = self.top / name
            if text is None:
                path.unlink()
            else:
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(text.encode())

    def commit(self, files, subject="Change"):
        self.write(files)
        self.git("add", "--all", "--", *files or ".")
        self.git("commit", "-q", "--allow-empty", "-m", subject)
        return self.git("rev-parse", "HEAD").decode().strip()
