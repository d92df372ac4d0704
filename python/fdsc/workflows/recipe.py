"""From a user's options to a prepared denoiser, and the record of what it does."""

import bisect
import hashlib
import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import fdsc
from fdsc.io.admission import admit
from fdsc.io.errors import FileError
from fdsc.io.geometry import Spacing
from fdsc.io.marks import Derivation, Kind
from fdsc.io.plane import Array
from fdsc.io.scan import Scan
from fdsc.io.search import only_scans
from fdsc.workflows.selection import Selection

_PER_CALL = ("noise_level",)  # the options that `Denoiser.stream` takes, and not `Denoiser`


@dataclass(frozen=True)
class Settings:
    """What a user chose. `options` are keywords of `fdsc.denoise`; `noise` may be a path."""

    references: Sequence[Path] = ()
    dictionary: Path | None = None
    threads: int | None = None
    spacing: Sequence[float] | None = None  # (z, y, x) in mm, in place of each scan's own
    selection: Selection = field(default_factory=Selection)
    options: dict[str, Any] = field(default_factory=dict)

    @property
    def inputs(self) -> list[Path]:
        """The files and folders that these settings read."""
        named = (*self.references, self.dictionary, *self.options.values())
        return [path for path in named if isinstance(path, Path)]

    def check(self) -> None:
        """Refuse what does not go together, before a scan is read or a dictionary is built."""
        if self.dictionary and self.dictionary.is_dir():
            cause = "is a folder, not a dictionary; images go to --reference"
            raise FileError(self.dictionary, cause)
        for path in self.references:
            if path.suffix == ".fdsc":
                raise FileError(path, "is a dictionary, not images; it goes to --dictionary")
        if "noise_level" in self.options and isinstance(self.options.get("noise"), float):
            raise ValueError("give --noise-level for CT noise or --noise for white noise, not both")
        self._denoiser(fdsc.Dictionary.builtin() if self.references or self.dictionary else None)

    def prepare(self, progress: Callable[[float], None] | None = None) -> Recipe:
        """Load or build the dictionary, and prepare the denoiser."""
        dictionary = None
        if self.references:
            slices = ReferenceSlices(self.references)
            dictionary = fdsc.Dictionary.build(slices, threads=self.threads, progress=progress)
        elif self.dictionary:
            dictionary = fdsc.Dictionary.load(self.dictionary)
        denoiser = self._denoiser(dictionary)
        described: dict[str, Any] = {"method": denoiser.method, **self.options}
        if isinstance(model := described.get("noise"), Path):
            described["noise"] = f"model {hashlib.sha256(model.read_bytes()).hexdigest()[:16]}"
        if self.spacing:
            described["spacing"] = " x ".join(map(str, self.spacing))
        if denoiser.method != "learned":
            described["dictionary"] = (dictionary or fdsc.Dictionary.builtin()).digest
        described["weights"] = weights = fdsc.weights_digest()  # every method reads noise by them
        choices = ", ".join(f"{k} {v}" for k, v in described.items())
        return Recipe(self, denoiser, choices.replace("_", " "), fdsc.__version__, weights)

    def _denoiser(self, dictionary: fdsc.Dictionary | None) -> fdsc.Denoiser:
        options = {name: value for name, value in self.options.items() if name not in _PER_CALL}
        if isinstance(options.get("noise"), Path):
            options["noise"] = fdsc.NoiseModel.load(options["noise"])
        return fdsc.Denoiser(dictionary, threads=self.threads, **options)


@dataclass(frozen=True)
class Recipe:
    """A denoiser, and a description that changes whenever its results would."""

    settings: Settings
    denoiser: fdsc.Denoiser
    choices: str  # without any path
    version: str
    weights: str  # their digest

    @property
    def follows_spacing(self) -> bool:
        """Whether each stack's spacing decides on the use of neighbours."""
        return self.denoiser.method == "learned" and "neighbours" not in self.settings.options

    def stream(self, slices: Any, spacing: Spacing) -> Iterator[Array]:
        """Denoise one stack."""
        options = {name: self.settings.options.get(name) for name in _PER_CALL}
        return self.denoiser.stream(slices, spacing=spacing, **options)

    def derivation(self, unchanged: str = "") -> Derivation:
        """Return what a result says of itself, given the reason if it is left `unchanged`."""
        if unchanged:
            description = f"Left unchanged by fdsc {self.version}, as {unchanged}: {self.choices}"
            return Derivation(description, Kind.UNCHANGED.value)
        return Derivation(f"Denoised by fdsc {self.version}: {self.choices}")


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
