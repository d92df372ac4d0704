"""What is made from private files stays private."""

import os
import stat
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

# On Windows, a file keeps the access list of the folder that it was made in. A private work folder
# would shut everyone else out of the results, so it inherits from the place where they are to lie.
WORK_FOLDER_MODE = 0o777 if os.name == "nt" else 0o700


def restrict(made: Iterable[Path], sources: Iterable[Path], place: Path) -> None:
    """Close `made`, which is to lie at `place`, to whoever cannot read all of `sources`."""
    files = set(real_paths(sources))
    # A folder above both guards them alike.
    homes = {file.parent for file in files}
    folders = homes.union(*(home.parents for home in homes)) - set(real_path(place).parents)
    barriers = set()  # of each that keeps others out: the group that it lets in, if any
    for paths, others, group in (
        (files, stat.S_IROTH, stat.S_IRGRP),
        (folders, stat.S_IXOTH, stat.S_IXGRP),
    ):
        for path in paths:
            with suppress(OSError):  # it is gone, or a folder above it keeps even us out
                if not (status := path.stat()).st_mode & others:
                    barriers.add(status.st_gid if status.st_mode & group else None)
    for path in made if barriers else ():
        status = path.stat()
        closed = stat.S_IRWXO if barriers == {status.st_gid} else stat.S_IRWXO | stat.S_IRWXG
        with suppress(PermissionError):  # FAT and some shares keep no modes
            path.chmod(stat.S_IMODE(status.st_mode) & ~closed)


def real_path(path: Path) -> Path:
    """Follow links. Unlike `Path.resolve`, this bears one that leads in a circle."""
    return Path(os.path.realpath(path))


def real_paths(paths: Iterable[Path]) -> Iterator[Path]:
    """Follow the links of many files, but those of each of their folders only once."""
    real_folder = cache(real_path)
    for path in paths:
        is_plain = os.path.isfile(path) and not os.path.islink(path)  # noqa: PTH113, PTH114 (never raise)
        yield real_folder(path.parent) / path.name if is_plain else real_path(path)
