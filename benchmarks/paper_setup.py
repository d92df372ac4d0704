"""The paper's experiment: 8-bit crops, white noise, and every method ready to run on them."""

import io
from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum
from functools import cache
from typing import NamedTuple

import numpy as np
from PIL import Image
from skimage import metrics

import fdsc
import scans
from baselines import forerunners, ksvd, library, tgv
from baselines.settings import ENLARGED, EXPORTED, RAW
from scans import Volume

SIGMAS = (10, 20, 30)
SIDE = 256  # of a raw crop
ENLARGED_SLICE = 630  # as in the paper
ENLARGED_SIDE = 236
JPEG_QUALITY = 85
REFERENCE_OFFSETS = (-2, 2, 3)  # not the adjacent slices, which overlap the test slice
GREY_LEVELS = (0, 255)


class Form(StrEnum):
    """What is done to a slice between its window and its crop."""

    EXPORTED = "Enlarged, then JPEG"
    ENLARGED = "Enlarged"
    RAW = "Raw"


@dataclass(frozen=True)
class Scene:
    """A crop of a normal-dose slice. Every form has the raw crop's centre."""

    name: str
    index: int
    top: int
    left: int
    window: tuple[float, float]
    form: Form = Form.RAW

    @property
    def folder(self) -> str:
        return f"normal-dose/{self.name}"

    def crop(self, images: Volume) -> Volume:
        return images[..., self.top : self.top + SIDE, self.left : self.left + SIDE]

    def eight_bit(self, image: Volume) -> Volume:
        """A slice in HU, as the picture that the methods see."""
        grey = np.rint(np.interp(image, self.window, GREY_LEVELS)).astype(np.uint8)
        if self.form is Form.RAW:
            return self.crop(grey).astype(np.float32)
        picture = Image.fromarray(grey).resize((ENLARGED_SLICE,) * 2, Image.Resampling.BICUBIC)
        if self.form is Form.EXPORTED:
            picture.save(file := io.BytesIO(), "JPEG", quality=JPEG_QUALITY)
            picture = Image.open(file)
        top, left = (
            round((edge + SIDE / 2) * ENLARGED_SLICE / len(image) - ENLARGED_SIDE / 2)
            for edge in (self.top, self.left)
        )
        box = left, top, left + ENLARGED_SIDE, top + ENLARGED_SIDE
        return np.asarray(picture.crop(box), np.float32)

    def truth(self) -> Volume:
        return self.eight_bit(volume(self.folder)[self.index])

    def references(self) -> Volume:
        slices = volume(self.folder)[np.add(self.index, REFERENCE_OFFSETS)]
        return np.stack([self.eight_bit(image) for image in slices])

    def noisy(self, sigma: int) -> Volume:
        random, truth = np.random.default_rng([100 * self.index + sigma, 0]), self.truth()
        return (truth + sigma * random.standard_normal(truth.shape)).astype(np.float32)


ABDOMEN = Scene("abdomen", 10, 160, 90, (-200, 300))
HEAD = Scene("head", 8, 128, 128, (-100, 200))
LUNG = Scene("lung", 7, 140, 128, (-1350, 150))
SCENES = (ABDOMEN, HEAD, LUNG)

# Each peer, and the values that tuning may give each of its settings.
NARROW_FILTERS = (0.5, 0.7, 1.0, 1.4, 2.0)
PEERS: dict[str, tuple[Callable[..., Volume], list[tuple[float, ...]]]] = {
    "TGV": (tgv.tgv, [(0.6, 0.7, 0.8, 0.9, 1.0, 1.2, 1.4), (0.25, 0.35, 0.5, 0.7, 1.0)]),
    "NLM": (
        library.nlm,
        [(0.5, 0.6, 0.7, 0.8, 0.9, 1.0, 1.15, 1.3, 1.5), (3, 5, 7, 9), (1, 2, 3, 5, 7, 10, 14)],
    ),
    "K-SVD": (ksvd.ksvd, [(1.0, 1.05, 1.1, 1.15, 1.2)]),
    "MRFD": (forerunners.mrfd, [NARROW_FILTERS, (0.0, 0.1, 0.5)]),
    "FD-SC1": (forerunners.fdsc1, [NARROW_FILTERS, (2, 3, 8), (0.6, 0.9)]),
    "BM3D": (library.bm3d, [(0.8, 0.9, 1.0, 1.1, 1.2)]),
}
TUNED = {Form.EXPORTED: EXPORTED, Form.ENLARGED: ENLARGED, Form.RAW: RAW}
PRESETS = {"Default": "balanced", "`best`": "best"}
METHODS = ("TGV", "NLM", "K-SVD", "MRFD", "FD-SC1", "FD-SC2", "BM3D", "Default")

volume = cache(scans.load)


@cache
def dictionary(scene: Scene, **options: int) -> fdsc.Dictionary:
    """The dictionary of a scene's references."""
    return fdsc.Dictionary.build(scene.references(), **options)


def denoise(
    method: str, noisy: Volume, scene: Scene, sigma: int, settings: tuple[float, ...] = ()
) -> Volume:
    """Run a method that is told σ: a peer with its tuned settings, ours with their defaults."""
    if method in PRESETS:
        return fdsc.denoise(noisy, preset=PRESETS[method], noise=sigma)
    if method == "FD-SC2":
        return fdsc.denoise(noisy, dictionary(scene), method="fdsc2", noise=sigma)
    references = [scene.references()] if method in ("MRFD", "FD-SC1") else []
    settings = settings or TUNED[scene.form][method][scene.name][SIGMAS.index(sigma)]
    return PEERS[method][0](noisy, sigma, *references, *settings)


class Score(NamedTuple):
    psnr: float
    ssim: float


def score(image: Volume, scene: Scene) -> Score:
    """On the 8-bit scale, over every pixel: `compare` would take clipped air for padding."""
    pair = scene.truth(), np.clip(image, *GREY_LEVELS)
    measures = metrics.peak_signal_noise_ratio, metrics.structural_similarity
    return Score(*(measure(*pair, data_range=GREY_LEVELS[1]) for measure in measures))
