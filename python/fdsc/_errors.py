"""The error that names a file and the cause."""

from pathlib import Path


class FileError(ValueError):
    """A file cannot be read or written as asked."""

    def __init__(self, path: Path, cause: str) -> None:
        super().__init__(path, cause)
        self.path, self.cause = path, cause

    def __str__(self) -> str:
        return f"{self.path}: {self.cause}"
