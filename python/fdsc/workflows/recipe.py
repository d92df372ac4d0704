"""From a user's options to a prepared denoiser, and the record of what it does."""

import bisect
import hashlib
import itertools
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import fdsc
from fdsc.io.admission import admit
from fdsc.io.errors import FileError
from fdsc.io.marks import Derivation
from fdsc.io.plane import Array
from fdsc.io.scan import Scan
from fdsc.io.search import only_scans


@dataclass(frozen=True)
class Recipe:
    """A denoiser, and a description that changes whenever its results would."""

    denoiser: "fdsc.Denoiser"
    derivation: Derivation
    version: str
    overlap: bool  # whether reading and writing may take threads of their own


@dataclass(frozen=True)
class Settings:
    """What a user chose. `options` are further keywords of `fdsc.Denoiser`."""

    references: Sequence[Path] = ()
    dictionary: Path | None = None
    noise: float | Path | None = None
    threads: int | None = None
    spacing: Sequence[float] | None = None  # (z, y, x) in mm, in place of each scan's own
    options: dict[str, Any] = field(default_factory=dict)

    @property
    def inputs(self) -> list[Path]:
        """The files and folders that these settings read."""
        return [p for p in (*self.references, self.dictionary, self.noise) if isinstance(p, Path)]

    def prepare(self, progress: Callable[[float], None] | None = None) -> Recipe:
        """Load or build the dictionary, and prepare the denoiser."""
        described = {"noise": self.noise, "spacing": self.spacing, **self.options}
        noise: Any = self.noise
        if isinstance(self.noise, Path):
            noise = fdsc.NoiseModel.load(self.noise)
            described["noise"] = f"model {hashlib.sha256(self.noise.read_bytes()).hexdigest()[:16]}"
        if self.dictionary and self.dictionary.is_dir():
            raise FileError(
                self.dictionary, "is a folder, not a dictionary; images go to --reference"
            )
        for path in self.references:
            if path.suffix == ".fdsc":
                raise FileError(path, "is a dictionary, not images; it goes to --dictionary")
        if self.references:
            slices = ReferenceSlices(self.references)
            dictionary = fdsc.Dictionary.build(slices, threads=self.threads, progress=progress)
        elif self.dictionary:
            dictionary = fdsc.Dictionary.load(self.dictionary)
        else:
            dictionary = fdsc.Dictionary.builtin()
        denoiser = fdsc.Denoiser(dictionary, noise=noise, threads=self.threads, **self.options)
        described["dictionary"] = dictionary.digest
        choices = ", ".join(f"{k} {v}" for k, v in described.items() if v is not None)
        derivation = Derivation(f"Denoised by fdsc {fdsc.__version__}: {choices}")
        return Recipe(denoiser, derivation, fdsc.__version__, overlap=self.threads != 1)


class ReferenceSlices(Sequence[Array]):
    """The slices of every scan in some paths, read on demand, with one scan open at a time."""

    def __init__(self, paths: Iterable[Path]) -> None:
        self._scans = [
            scan for path in paths for scan in only_scans(path, (f.verdict for f in admit(path)))
        ]
        self._starts = list(itertools.accumulate(map(len, self._scans), initial=0))
        self._open: Scan | None = None
        self.files = [file for scan in self._scans for file in scan.files]

    def __len__(self) -> int:
        return self._starts[-1]

    def __getitem__(self, index: Any) -> Any:
        index = range(len(self))[index]
        number = bisect.bisect(self._starts, index) - 1
        if self._open is not None and self._open is not self._scans[number]:
            self._open.close()
        self._open = self._scans[number]
        return self._open[index - self._starts[number]]
