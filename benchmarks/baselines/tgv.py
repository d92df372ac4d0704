"""Second-order total generalised variation (Bredies, Kunisch and Pock)."""

import numpy as np

from results import cached
from scans import Volume

ITERATIONS = 300
STEP = 12**-0.5  # the operator's squared norm is below 12


@cached
def tgv(noisy: Volume, sigma: float, weight: float, ratio: float) -> Volume:
    """Minimise ½‖u − noisy‖² + weight·σ·(‖∇u − w‖₁ + ratio·‖Ew‖₁), by Chambolle and Pock."""
    target = noisy / np.float32(weight * sigma)
    u, w = target.copy(), np.zeros((2, *noisy.shape), np.float32)
    u_ahead, w_ahead = u, w
    p, q = np.zeros_like(w), np.zeros((2, *w.shape), np.float32)
    for _ in range(ITERATIONS):
        p += STEP * (_gradient(u_ahead) - w_ahead)
        p /= np.maximum(1, np.sqrt(np.sum(p**2, axis=0)))
        jacobian = _gradient(w_ahead)
        q += STEP / 2 * (jacobian + jacobian.swapaxes(0, 1))
        q /= np.maximum(1, np.sqrt(np.sum(q**2, axis=(0, 1))) / ratio)
        u_next = (u + STEP * (_divergence(p) + target)) / (1 + STEP)
        w_next = w + STEP * (p + _divergence(q))
        u_ahead, w_ahead, u, w = 2 * u_next - u, 2 * w_next - w, u_next, w_next
    return u * np.float32(weight * sigma)


def _gradient(field: Volume) -> Volume:
    result = np.zeros((2, *field.shape), np.float32)
    result[0, ..., :-1, :] = np.diff(field, axis=-2)
    result[1, ..., :-1] = np.diff(field, axis=-1)
    return result


def _divergence(field: Volume) -> Volume:
    """The negative adjoint of `_gradient`."""
    down, across = field[0, ..., :-1, :], field[1, ..., :-1]
    result = np.zeros_like(field[0])
    result[..., :-1, :] += down
    result[..., 1:, :] -= down
    result[..., :-1] += across
    result[..., 1:] -= across
    return result
