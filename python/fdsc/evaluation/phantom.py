"""A drawn slice of the upper abdomen, with vessels and small lesions, free of noise."""

import numpy as np
import scipy
from numpy.typing import NDArray
from PIL import Image, ImageDraw

SIDE = 512
PIXEL_SIZE = 0.7  # mm
OVERSAMPLING = 2

# HU, in the portal venous phase.
AIR, FAT, FLUID, SKIN, MUSCLE, BOWEL = -1000, -105, 12, 25, 52, 78
LIVER, SPLEEN, VEIN, ARTERY, MARROW, BONE = 105, 122, 175, 205, 190, 750

# Outlines are x y pairs in mm from the centre; y runs towards the back.
# Those of symmetric parts give one half, from the midline round to the midline.
BODY = "0 -116  62 -112  122 -80  160 -20  161 42  126 96  62 118  18 117  0 114"
WALL = "0 -98  20 -101  58 -97  110 -70  143 -18  145 38  114 84  58 103  16 104  0 99"
CAVITY = "0 -94  22 -90  56 -87  102 -62  129 -15  130 35  102 71  62 80  36 62  24 34  0 22"
VERTEBRA = "0 20  14 24  21 37  17 51  15 60  33 69  31 74  11 73  4 82  2 95  0 97"
CANAL = "0 54  8 56  9 63  0 70"
LIVER_OUTLINE = """28 -82  -14 -87  -56 -83  -99 -59  -125 -14  -126 34  -101 66  -76 70  -72 44
    -52 16  -38 -10  -16 -28  6 -48  30 -66"""
SPLEEN_OUTLINE = "121 -10  127 22  112 55  88 72  74 70  88 50  102 28  105 2"
STOMACH_OUTLINE = "44 -76  70 -72  94 -52  96 -28  72 -22  48 -36  30 -52"
PANCREAS_OUTLINE = "-18 -12  0 -28  26 -26  54 -12  84 -6  88 5  58 4  26 -10  4 -13  -8 -3"

RIBS = [(52, 90, -10), (98, 82, -38), (129, 50, -64), (137, 4, -95), (122, -44, -124)]  # x, y, tilt
LESIONS = [  # x, y, radius, contrast
    (-98, -30, 7, -45),
    (-58, -62, 5, -35),
    (-104, 40, 4, -30),
    (-18, -70, 3, -60),
    (-112, 4, 2.5, 55),
]


class _Canvas:
    """Paints shapes that are given in mm."""

    def __init__(self) -> None:
        self.picture = Image.new("F", (SIDE * OVERSAMPLING,) * 2, AIR)
        self.draw = ImageDraw.Draw(self.picture)

    def polygon(self, points: NDArray[np.complexfloating], value: float) -> None:
        pixels = (points / PIXEL_SIZE + SIDE / 2 * (1 + 1j)) * OVERSAMPLING
        self.draw.polygon([(p.real, p.imag) for p in pixels], value)

    def outline(self, text: str, value: float, scale: float = 1, mirror: bool = False) -> None:
        points = np.array(text.split(), np.float64).view(np.complex128)
        if mirror:
            points = np.append(points, -points[-2:0:-1].conj())
        points = points.mean() + scale * (np.append(points, points[0]) - points.mean())
        curve = scipy.interpolate.CubicSpline(range(len(points)), points, bc_type="periodic")
        self.polygon(curve(np.linspace(0, len(points) - 1, 400)), value)

    def ellipse(self, at: complex, a: float, b: float, value: float, tilt: float = 0) -> None:
        turn = np.linspace(0, 2 * np.pi, 48)
        ring = a * np.cos(turn) + 1j * b * np.sin(turn)
        self.polygon(at + ring * np.exp(1j * np.radians(tilt)), value)

    def vessels(self, at: complex, heading: float, radius: float, rng: np.random.Generator) -> None:
        """A branching tree, whose thinner branches fade as they leave the slice."""
        for _ in range(int(5 + 4 * radius)):
            heading += rng.normal(0, 0.07)
            at += np.exp(1j * heading)
            self.ellipse(at, radius, radius, LIVER + (VEIN - LIVER) * min(1, 0.35 + radius / 4))
        if radius > 0.8:
            for side in (-1, 1):
                turn, taper = rng.uniform(0.3, 0.7), rng.uniform(0.5, 0.72)
                self.vessels(at, heading + side * turn, radius * taper, rng)


def body_phantom() -> NDArray[np.float32]:
    """The slice in HU: 512×512 pixels of 0.7 mm, the same on every call."""
    canvas, random = _Canvas(), np.random.default_rng(4)
    _paint_trunk(canvas, random)
    _paint_organs(canvas, random)
    image = np.asarray(canvas.picture.reduce(OVERSAMPLING))
    mottle = scipy.ndimage.gaussian_filter(random.standard_normal(image.shape), 2.0)
    depth = np.select([image == MARROW, image == MUSCLE, image == FAT], [35, 6, 4])
    image = scipy.ndimage.gaussian_filter(image + depth * mottle / mottle.std(), 0.8)
    return np.asarray(image, np.float32)


def _paint_trunk(canvas: _Canvas, random: np.random.Generator) -> None:
    canvas.outline(BODY, SKIN, mirror=True)
    canvas.outline(BODY, FAT, 0.987, mirror=True)
    for value, scale in [(MUSCLE, 1), (-30, 0.968), (MUSCLE, 0.958)]:
        canvas.outline(WALL, value, scale, mirror=True)
    canvas.outline(CAVITY, FAT, mirror=True)
    for x, y, radius in random.uniform((-70, -75, 0.5), (112, 20, 1.5), (70, 3)).tolist():
        if (x / 125) ** 2 + (y / 85) ** 2 < 1:  # mesenteric vessels
            canvas.ellipse(x + 1j * y, radius * random.uniform(1, 2.5), radius, 70, 40 * x)
    for side in (-1, 1):
        for x, y, length, tilt in [(22, 88, 11, 60), (38, 82, 13, 70)]:  # fat between muscles
            canvas.ellipse(side * x + 1j * y, length, 0.8, -45, side * tilt)
        for x, y, tilt in RIBS:
            canvas.ellipse(side * x + 1j * y, 9, 4.2, BONE, side * tilt)
            canvas.ellipse(side * x + 1j * y, 7, 2.4, MARROW - 60, side * tilt)
    canvas.outline(VERTEBRA, BONE, mirror=True)
    canvas.ellipse(37j, 18.5, 14.5, MARROW)
    canvas.outline(CANAL, FLUID, mirror=True)
    canvas.ellipse(61j, 4.2, 3.6, 42)


def _paint_organs(canvas: _Canvas, random: np.random.Generator) -> None:
    canvas.outline(LIVER_OUTLINE, LIVER)
    for heading, radius in [(2.6, 3.2), (3.5, 3.0), (4.95, 2.2)]:
        canvas.vessels(-54 - 18j, heading, radius, random)
    for x, y, radius, contrast in LESIONS:
        canvas.ellipse(x + 1j * y, radius, radius, LIVER + contrast)
    canvas.outline(SPLEEN_OUTLINE, SPLEEN)
    canvas.outline(PANCREAS_OUTLINE, 92)
    canvas.outline(STOMACH_OUTLINE, BOWEL)
    canvas.outline(STOMACH_OUTLINE, FLUID, 0.82)
    canvas.ellipse(58 - 62j, 15, 6, AIR, 8)
    for at, radius in [(108 - 28j, 7), (38 + 8j, 6.5), (86 + 17j, 7)]:
        canvas.ellipse(at, radius * 1.25, radius, BOWEL + 25, at.real)
        canvas.ellipse(at, radius * 1.25 - 2.5, radius - 2.5, FLUID + 15, at.real)
    for at, side in [(60 + 44j, 1), (-50 + 48j, -1)]:  # kidneys: cortex, pyramids, hilum
        size = 1 if side > 0 else 0.72
        canvas.ellipse(at, 21 * size, 25 * size, 185, side * 30)
        for angle in np.linspace(-75, 165, 6):
            way = np.exp(1j * np.radians(angle))
            spot = at + 12.5 * size * complex(side * way.real, 1.15 * way.imag)
            canvas.ellipse(spot, 5.5 * size, 4 * size, 118, side * angle)
        canvas.ellipse(at - size * (7 * side + 7j), 14 * size, 5 * size, FAT, side * 45)
        canvas.ellipse(at - size * (11 * side + 11j), 10 * size, 1.8, VEIN, side * 45)
    canvas.ellipse(-24 + 10j, 12, 8.5, VEIN - 25, -25)
    canvas.ellipse(9 + 6j, 11, 11, ARTERY)
    canvas.ellipse(17 + 12j, 3, 1.2, BONE, -52)  # calcified plaque
