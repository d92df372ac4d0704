"""A slice before and after denoising, and what was removed, in one picture."""

from os import PathLike
from pathlib import Path
from typing import IO

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image, ImageDraw, ImageFont
from PIL.PngImagePlugin import PngInfo

from fdsc._gate import PreviewFile
from fdsc.evaluation.images import middle, without_padding
from fdsc.evaluation.windows import Window, automatic_window, checked_window, removed_window

PANEL_SIDE = 512  # smaller slices are magnified to about this, so that the captions fit
LARGEST_SIDE = 2048
CAPTION_HEIGHT = 32
GAP = 6


def save_preview(
    path: str | PathLike[str] | IO[bytes],
    before: ArrayLike,
    after: ArrayLike,
    *,
    window: Window | None = None,
) -> None:
    """Write a PNG of three panels: before, after, and their difference.

    Parameters
    ----------
    path : path-like or binary file
        The file to write. It replaces only an earlier preview.
    before, after : array_like
        Slices of one shape, `(y, x)`. NaN marks padding, which is drawn black.
    window : (float, float), optional
        The values drawn as black and as white. By default it is chosen from `after`.
    """
    shape = np.shape(before)
    if len(shape) != 2 or shape != np.shape(after) or 0 in shape:
        raise ValueError(f"expected two slices of one shape, got {shape} and {np.shape(after)}")
    noisy, clean = (without_padding(middle(image, LARGEST_SIDE)) for image in (before, after))
    window = automatic_window(clean) if window is None else checked_window(window)
    removed = noisy - clean
    panels = [
        ("Before", noisy, window),
        ("After", clean, window),
        ("Removed", removed, removed_window(removed)),
    ]

    zoom = max(1, PANEL_SIDE // max(noisy.shape))
    height, width = (zoom * side for side in noisy.shape)
    pitch = max(width, PANEL_SIDE // 2) + GAP
    picture = Image.new("L", (3 * pitch - GAP, height + CAPTION_HEIGHT))
    draw, font = ImageDraw.Draw(picture), ImageFont.load_default(16)
    for column, (title, image, (low, high)) in enumerate(panels):
        grey = np.nan_to_num(np.clip((image - low) / (high - low), 0, 1))
        panel = Image.fromarray(np.rint(255 * grey).astype(np.uint8))
        panel = panel.resize((width, height), Image.Resampling.NEAREST)
        picture.paste(panel, (column * pitch, CAPTION_HEIGHT))
        draw.text((column * pitch + GAP, GAP), f"{title}  ({low:.5g} to {high:.5g})", 255, font)
    text = PngInfo()
    text.add_text("Software", PreviewFile.signature.decode())
    if isinstance(path, str | PathLike):
        with PreviewFile(Path(path), overwrite=True).staged() as staged:
            picture.save(staged, format="PNG", pnginfo=text)
    else:
        picture.save(path, format="PNG", pnginfo=text)
