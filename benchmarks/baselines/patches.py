"""Overlapping patches, in the order that `fdsc.compose` takes them."""

from numpy.lib.stride_tricks import sliding_window_view

from scans import Volume


def patches_of(images: Volume, size: int) -> Volume:
    """Every patch that lies inside an image or a stack, one to a row."""
    return sliding_window_view(images, (size, size), axis=(-2, -1)).reshape(-1, size * size)
