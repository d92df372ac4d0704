"""Clean scenes of five slices, in HU: bodies and materials, drawn from random fields and lattices.

No scene holds text, wire grids, stents, line pairs, or Voronoi foams and grains. The benchmarks use
those to see what the networks do with the unknown.
"""

import numpy as np
from numpy.typing import NDArray
from scipy import fft, ndimage
from scipy.spatial.transform import Rotation

Volume = NDArray[np.float32]

SLICES, SIDE = 5, 80
FIELD_SHAPE = (64, 160, 160)
WIDTHS = (0.55, 0.8, 1.2, 1.8, 2.7, 4, 6, 9, 14, 22)  # of the fields' features, in pixels
# A slice is the mean of so many planes, so many pixels apart.
SLICE_PROFILES = (*[(1, 1)] * 5, (2, 1), (2, 1), (3, 1), (4, 1), (3, 2), (3, 3))


def _filtered_noise(random: np.random.Generator, width: float, kind: str) -> Volume:
    """A Gaussian field of variance 1: round, drawn out, flattened, or in layers."""
    axes = np.meshgrid(
        *map(fft.fftfreq, FIELD_SHAPE[:2]), fft.rfftfreq(FIELD_SHAPE[2]), indexing="ij", sparse=True
    )
    turn = Rotation.random(rng=random).as_matrix()
    if kind == "upright":
        turn = Rotation.from_rotvec(random.normal(0, 0.12, 3)).as_matrix()
    u, v, w = (
        sum(
            np.float32(2 * np.pi * width * c) * f.astype(np.float32)
            for c, f in zip(row, axes, strict=True)
        )
        for row in turn
    )
    long = np.float32(random.uniform(8, 25) if kind == "laminated" else random.uniform(2.5, 7))
    exponent = {
        "round": lambda: u**2 + v**2 + w**2,
        "upright": lambda: (long * u) ** 2 + v**2 + w**2,
        "drawn out": lambda: (long * u) ** 2 + v**2 + w**2,
        "flattened": lambda: (long * u) ** 2 + (long * v / 2) ** 2 + w**2,
        "layered": lambda: (long * u) ** 2 + (long * v) ** 2 + (long * (np.abs(w) - 1.2)) ** 2,
    }["layered" if kind == "laminated" else kind]()
    white = fft.rfftn(random.standard_normal(FIELD_SHAPE, np.float32))
    field = fft.irfftn(white * np.exp(-exponent / 2), FIELD_SHAPE)
    return (field - field.mean()) / field.std()


class Painter:
    """Draws one scene after another from a bank of fields."""

    KINDS = (
        "round",
        "round",
        "upright",
        "drawn out",
        "drawn out",
        "flattened",
        "layered",
        "laminated",
    )

    def __init__(self, random: np.random.Generator) -> None:
        self.random = random
        self.bank = {
            width: [
                _filtered_noise(random, width, kind)
                for kind in self.KINDS
                if width < 3 or kind != "laminated"
            ]
            for width in WIDTHS
        }

    def scene(self) -> tuple[Volume, float]:
        """The slices, and the σ of their overlap, in slices."""
        planes, self.gap = SLICE_PROFILES[self.random.integers(len(SLICE_PROFILES))]
        beyond, overlap = 0, 0.0
        if self.chance(0.75 if planes == 1 else 0.5):
            beyond, overlap = (
                (2, self.uniform(0.4, 1.2)) if planes == 1 else (1, self.uniform(0.35, 0.8))
            )
        count = SLICES + 2 * beyond
        self.shape = (count * planes, SIDE, SIDE)
        volume = self.material() if self.chance(0.38) else self.body()
        slices = np.broadcast_to(volume, self.shape).reshape(count, planes, SIDE, SIDE).mean(1)
        slices = ndimage.gaussian_filter(slices, (overlap, 0, 0))[beyond : beyond + SLICES]
        if self.chance(0.15):  # what lies in one slice must neither fade nor leak into the next
            self.shape = (1, SIDE, SIDE)
            spots = self.particles(self.between(14, 40), self.between(1, 5), 0.5, rods=True)[0]
            slices[self.random.choice([1, 2, 2, 3])] += self.sign() * self.between(25, 800) * spots
        return slices.astype(np.float32), overlap

    def faint_details(self) -> Volume:
        """Lesions, a fissure or small vessels, in sigmas: just clear enough to be seen."""
        self.gap, self.shape = int(self.random.integers(1, 5)), (SLICES, SIDE, SIDE)
        form = self.random.choice(["lesions", "sheet", "vessels"], p=[0.55, 0.3, 0.15])
        if form == "lesions":
            radius = self.between(2, 6)
            shape = (3 / radius) ** 0.5 * self.particles(
                self.between(20, 30), radius, 1.0, self.chance(0.5)
            )
        elif form == "sheet":
            shape = 1.6 * self.sheet(
                1.1 * 22 * self.field(22, self.kind(0.3)), self.between(1, 2.2)
            )
        else:
            shape = 1.8 * self.tubes(self.width(9, 14), self.between(0.6, 2))
        return np.float32(self.between(0.9, 2.4)) * shape.astype(np.float32)

    def chance(self, probability: float) -> bool:
        return self.random.random() < probability

    def sign(self) -> int:
        return 1 if self.chance(0.5) else -1

    def uniform(self, low: float, high: float) -> float:
        return float(self.random.uniform(low, high))

    def between(self, low: float, high: float) -> float:
        """Evenly spread in the logarithm."""
        return low * (high / low) ** self.uniform(0, 1)

    def width(self, low: float, high: float) -> float:
        return float(self.random.choice([width for width in WIDTHS if low <= width <= high]))

    def kind(self, round_share: float = 0.6) -> int:
        return int(self.random.integers(2 if self.chance(round_share) else len(self.KINDS) - 1))

    def field(self, width: float, kind: int = 0) -> Volume:
        steps = (self.gap, 1, 1)
        window = []
        for whole, count, step in zip(FIELD_SHAPE, self.shape, steps, strict=True):
            start = self.random.integers(whole - count * step)
            window.append(slice(start, start + count * step, step))
        return self.bank[width][kind][tuple(window)] * np.float32(self.sign())

    def distance(self, width: float, kind: int, level: float = 0) -> Volume:
        """About how many pixels each voxel lies inside a surface, which may be rough."""
        distance = (self.field(width, kind) - level) * (1.1 * width)
        if width > 3 and self.chance(0.5):
            distance += self.uniform(0, 0.9) * self.field(self.width(1.8, width / 2))
        return distance

    def inside(self, distance: Volume) -> Volume:
        softness = float(self.random.choice([0.01, 1, 1, 1, 1, 1, 2, 4]))
        return np.clip(distance / softness + 0.5, 0, 1)

    def sheet(self, distance: Volume, thickness: float) -> Volume:
        return np.clip(max(thickness, 1) / 2 + 0.5 - np.abs(distance), 0, 1) * min(thickness, 1)

    def tubes(self, width: float, radius: float) -> Volume:
        kind = self.kind()
        across = np.sqrt(self.distance(width, kind) ** 2 + self.distance(width, kind) ** 2)
        return np.clip(radius * (1 + 0.3 * self.field(9)) + 0.5 - across, 0, 1)

    def particles(self, cell: float, radius: float, filled: float, rods: bool = False) -> Volume:
        """Balls, bricks or rods, which jitter about a share of the sites of a turned lattice."""
        upright = rods and self.chance(0.6)
        turn = Rotation.from_rotvec(self.random.normal(0, 0.1 if upright else 2, 3))
        turn = turn * Rotation.from_rotvec([self.uniform(0, 6.3), 0, 0])
        z, y, x = np.indices(self.shape, np.float32, sparse=True)
        angular, squash = self.chance(0.2), self.uniform(0.6, 1) if self.chance(0.4) else 1
        site, offsets = np.int32(0), []
        for row in turn.as_matrix().astype(np.float32)[int(rods) :] / cell:
            place = row[0] * self.gap * z + row[1] * y + self.uniform(0, 1) + row[2] * x
            whole = np.floor(place)
            site = site * 37 + whole.astype(np.int32)
            offsets.append((place - whole - 0.5) * cell)
        site &= 4095
        radii = radius * self.random.uniform(self.uniform(0.4, 1), 1, 4096).astype(np.float32)
        play = np.maximum(cell / 2 - radii - 0.5, 0)
        reach = np.float32(0)
        for axis, offset in enumerate(offsets):
            jitter = play * self.random.uniform(-1, 1, 4096).astype(np.float32)
            square = ((offset - jitter[site]) / (squash if axis == 0 else 1)) ** 2
            reach = np.maximum(reach, square) if angular else reach + square
        radii[self.random.random(4096) > filled] = -9
        return self.inside(radii[site] - np.sqrt(reach))

    def texture(self) -> Volume:
        slope, kind = self.uniform(0.3, 1.3), self.kind()
        widths = WIDTHS[self.random.integers(1, 3) : 8 : 2]
        total = sum(self.field(width, kind) * (width / 3) ** slope for width in widths) / 2
        return total * np.exp(0.5 * self.field(6)) if self.chance(0.5) else total

    def solid(self) -> Volume:
        """From 0 in the pores to 1."""
        form = self.random.choice(
            ["sponge", "layers", "walls", "struts", "packing"], p=[0.27, 0.07, 0.22, 0.11, 0.33]
        )
        if form == "sponge":
            return self.inside(self.distance(self.width(1.2, 9), self.kind(), self.uniform(-1, 1)))
        if form == "layers":
            kind = len(self.KINDS) - int(self.random.integers(1, 3))
            return self.inside(self.distance(self.width(0.5, 2.7), kind, self.uniform(-0.5, 0.5)))
        width, layers = self.width(2.7, 9), self.random.integers(1, 4)
        cell, rods, thickness = self.between(5, 22), self.chance(0.45), self.between(0.8, 3.5)
        layer = {
            "walls": lambda: self.sheet(self.distance(width, self.kind()), thickness),
            "struts": lambda: self.tubes(width, thickness),
            "packing": lambda: self.particles(
                cell, cell * self.uniform(0.25, 0.52), self.uniform(0.6, 1.2), rods
            ),
        }[form]
        return np.maximum.reduce([layer() for _ in range(layers)])

    def material(self) -> Volume:
        volume = self.solid()
        if self.chance(0.4):  # surfaces as rough as the voxels
            volume = (volume > 0.45).astype(np.float32)
        if self.chance(0.3):
            volume = volume + self.uniform(-1, 1) * self.solid() * (
                volume if self.chance(0.6) else 1
            )
        if self.chance(0.3):
            volume = volume * (1 + self.between(0.01, 0.15) * self.texture())
        if self.chance(0.2):
            volume = volume * self.inside(self.distance(self.width(14, 22), 0))
        return self.sign() * self.between(250, 1300) * volume

    def tissue(self) -> Volume:
        # The mean, the contrast of its vessels, and the strength of its texture.
        kinds = {
            "organ": (self.uniform(20, 200), self.uniform(-60, 160), self.between(1, 15)),
            "muscle": (self.uniform(35, 70), self.uniform(-150, -40), self.between(4, 25)),
            "fat": (self.uniform(-115, -80), self.uniform(60, 250), self.between(3, 22)),
            "lung": (self.uniform(-900, -750), self.uniform(500, 950), self.between(6, 45)),
            "bone": (self.uniform(100, 450), self.uniform(100, 400), self.between(15, 90)),
            "plain": (float(self.random.choice([-1000, -1000, 0, 100, 900])), 0, 0),
        }
        name = self.random.choice(list(kinds), p=[0.3, 0.17, 0.25, 0.11, 0.07, 0.1])
        mean, vessels, roughness = kinds[name]
        volume = mean + self.between(0.3, 10) * self.field(22)
        if name != "plain":
            volume += roughness * self.texture()
            for _ in range(self.random.integers(3) + 2 * (name == "lung")):
                tubes = self.tubes(self.width(4, 22), self.between(0.3, 3))
                volume += vessels * self.uniform(0.3, 1) * tubes
            for _ in range(self.random.integers(3)):  # fascia and fissures
                sheet = self.sheet(
                    self.distance(self.width(6, 22), self.kind()), self.between(0.7, 2.5)
                )
                patchy = np.clip(self.field(6) + self.uniform(0, 2.5), 0, 1)
                volume += vessels * self.between(0.08, 0.7) * sheet * patchy
        if self.chance(0.45):  # lesions and nodules
            cell = self.between(12, 40)
            contrast = (
                self.between(120, 950) if name == "lung" else self.sign() * self.between(12, 250)
            )
            volume += contrast * self.particles(cell, min(self.between(1.2, 10), cell / 2.5), 0.6)
        return volume

    def body(self) -> Volume:
        volume = self.tissue()
        for _ in range(self.random.integers(7)):
            distance = self.distance(self.width(4, 22), self.kind(0.4), self.uniform(0, 1.4))
            volume += self.inside(distance) * (self.tissue() - volume)
            if self.chance(0.35):  # a wall, a capsule or a cortex
                contrast = float(self.random.choice([-140, -140, 70, 150, 800])) * self.uniform(
                    0.5, 1.4
                )
                volume += contrast * self.sheet(distance, self.between(1, 5))
        if self.chance(0.1):  # calcium and metal
            volume += self.between(200, 4000) * self.particles(30, self.between(0.7, 4), 0.4)
        return volume
