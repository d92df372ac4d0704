"""Low-contrast detectability by a channelised Hotelling observer."""

from dataclasses import dataclass

import numpy as np
import scipy
from numpy.typing import ArrayLike

from fdsc.evaluation.images import Floats, as_floats, positive, radii

CHANNELS = 5  # more fit the signal better, but need more images to train
CHANNEL_WIDTH = 2.0  # in radii of the insert
FOLDS = 5
FEWEST_IMAGES = 2 * FOLDS


@dataclass(frozen=True)
class Detectability:
    """How well a model observer finds an insert, as `detectability` measures it.

    Attributes
    ----------
    d_prime : float
        The detectability index d′: the distance between the mean ratings with and without the
        insert, over their standard deviation.
    error : float
        Its standard error, for the trained observer. Training adds up to 40% to that when the
        images are few or d′ is near 0.
    present, absent : numpy.ndarray
        The observer's rating of each image, for ROC curves and paired comparisons.
    """

    d_prime: float
    error: float
    present: Floats
    absent: Floats


def detectability(present: ArrayLike, absent: ArrayLike, radius: float) -> Detectability:
    """Measure the low-contrast detectability of a round insert with a model observer.

    It is a channelised Hotelling observer (CHO) with five Laguerre–Gauss channels. Each fifth of
    the images is rated by an observer trained on the rest, so no image rates itself. d′ therefore
    errs low with few images: by about a third with 10 of each kind, and by up to a tenth with 100.

    Parameters
    ----------
    present, absent : array_like
        Independent regions of interest (ROIs) with and without the insert at their centre,
        `(count, y, x)`. Make them about six radii wide, and give at least 10 of each.
    radius : float
        The insert's radius in pixels, which sets the channels' width.

    Returns
    -------
    Detectability
        d′ with its standard error, and the ratings.

    Examples
    --------
    >>> import numpy as np
    >>> from fdsc.evaluation import detectability
    >>> insert = 6 * (np.hypot(*np.ogrid[-12:13, -12:13]) <= 4)
    >>> first, second = np.random.default_rng(0).normal(0, 20, (2, 300, 25, 25))
    >>> round(detectability(first + insert, second, radius=4).d_prime)
    2
    """
    classes = [as_floats(regions) for regions in (present, absent)]
    if classes[0].ndim != 3 or classes[0].shape[1:] != classes[1].shape[1:]:
        raise ValueError("expected two stacks of regions of one size")
    if min(map(len, classes)) < FEWEST_IMAGES:
        raise ValueError(f"an observer needs at least {FEWEST_IMAGES} images of each kind")
    if not all(np.isfinite(regions).all() for regions in classes):
        raise ValueError("the regions hold padding")
    channels = _laguerre_gauss(classes[0].shape[1:], CHANNEL_WIDTH * positive("radius", radius))
    responses = [np.tensordot(regions, channels, ((1, 2), (1, 2))) for regions in classes]

    folds = [np.arange(len(regions)) % FOLDS for regions in classes]
    ratings = [np.empty(len(regions)) for regions in classes]
    for held_out in range(FOLDS):
        hits, misses = (r[fold != held_out] for r, fold in zip(responses, folds, strict=True))
        covariance = (np.cov(hits.T) + np.cov(misses.T)) / 2
        template = np.linalg.pinv(covariance, hermitian=True) @ (hits.mean(0) - misses.mean(0))
        variance = template @ covariance @ template
        if not variance > 0:
            raise ValueError("an observer needs images that differ in their noise and their insert")
        # One origin and one scale for all folds, so that their ratings can be pooled.
        origin = np.concatenate(responses).mean(axis=0)
        for rating, response, fold in zip(ratings, responses, folds, strict=True):
            rating[fold == held_out] = (
                (response[fold == held_out] - origin) @ template / variance**0.5
            )

    d_prime = separation(*ratings)
    n, m = map(len, ratings)
    return Detectability(d_prime, (1 / n + 1 / m + d_prime**2 / (2 * (n + m))) ** 0.5, *ratings)


def separation(present: Floats, absent: Floats) -> float:
    """d′ of two sets of ratings."""
    spread = np.sqrt((present.var(ddof=1) + absent.var(ddof=1)) / 2)
    return float((present.mean() - absent.mean()) / spread)


def _laguerre_gauss(shape: tuple[int, ...], width: float) -> Floats:
    centre = ((shape[0] - 1) / 2, (shape[1] - 1) / 2)
    x = 2 * np.pi * (radii(shape, centre) / width) ** 2
    return np.stack([np.exp(-x / 2) * scipy.special.eval_laguerre(n, x) for n in range(CHANNELS)])
