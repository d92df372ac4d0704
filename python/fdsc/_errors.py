"""The error that names a file and the cause."""

from pathlib import Path


class FileError(ValueError):
    """A file cannot be read or written as asked.

    Attributes
    ----------
    path : pathlib.Path
        The file or folder.
    cause : str
        What is wrong with it, in words for a user.
    """

    def __init__(self, path: Path, cause: str) -> None:
        super().__init__(path, cause)
        self.path, self.cause = path, cause

    def __str__(self) -> str:
        return f"{self.path}: {self.cause}"
