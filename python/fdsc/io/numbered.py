"""A folder of numbered pictures as one stack."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

from fdsc.io import formats
from fdsc.io.errors import FileError, NotAScanError
from fdsc.io.plane import Array, Plane
from fdsc.io.scan import Derivation, Grid, Scan


class NumberedSlices(Scan):
    """Pictures of one size, whose names differ only in their last number."""

    def __init__(self, folder: Path, name: str, pictures: list[Scan]) -> None:
        grid = Grid((len(pictures), *pictures[0].shape), pictures[0].spacing)  # type: ignore[arg-type]
        super().__init__(folder, [picture.path for picture in pictures], [grid])
        self.format, self.name, self._pictures = pictures[0].format, name, pictures

    def plane(self, index: int) -> Plane:
        picture = self._pictures[index]
        try:
            return picture.plane(0)
        finally:
            picture.close()

    def saves_as(self, path: Path) -> bool:
        return formats.by_name(path) is None

    def save(self, path: Path, slices: Iterable[Array], derivation: Derivation) -> None:
        path.mkdir()
        for picture, values in zip(self._pictures, slices, strict=True):
            picture.save(path / picture.result_name(picture.path), [values], derivation)
            picture.close()


def gather_slices(folder: Path, pictures: list[Scan | FileError]) -> Iterator[Scan | FileError]:
    """Group one folder's pictures, which come in natural order, into stacks."""
    sets: dict[tuple[str, ...], list[Scan | FileError]] = defaultdict(list)
    for picture in pictures:
        name = re.fullmatch(r"(.*?)[0-9]+([^0-9]*)", picture.path.stem)
        if name and (isinstance(picture, FileError) or len(picture) == 1):
            sets[name[1], name[2], picture.path.suffix.lower()].append(picture)
        else:
            yield picture
    for parts, members in sets.items():
        sound = [member for member in members if isinstance(member, Scan)]
        if len(members) == 1 or len({picture.shape for picture in sound}) != 1:
            yield from members
            continue
        stack = NumberedSlices(folder, "{}N{}-{}".format(*parts).replace("-.", "-"), sound)
        for error in members:
            if isinstance(error, NotAScanError) or (isinstance(error, FileError) and stack.error):
                yield error
            elif isinstance(error, FileError):
                stack.error = error  # none is written with a hole
        yield stack
