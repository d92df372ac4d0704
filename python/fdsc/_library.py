"""What the compiled library says of itself and of this machine."""

from fdsc import _core


def default_threads() -> int:
    """Return the number of threads that a call uses unless it is given `threads`.

    It is `OMP_NUM_THREADS`, or else the number of cores that the process may use, held to the CPU
    quota of its container. With OpenMP it also follows threadpoolctl, and is 1 in a forked child.
    """
    return _core.default_threads()


def instruction_set() -> str:
    """Return the name of the SIMD instruction set in use.

    It is the widest that the CPU has, unless the environment variable `FDSC_SIMD` names another.
    """
    return _core.instruction_set()


def instruction_sets() -> list[str]:
    """Return the values of `FDSC_SIMD` that this CPU can run, narrowest first."""
    return _core.instruction_sets()


def weights_digest() -> str:
    """Return 16 hexadecimal digits that identify the trained networks in this build.

    Record it with the version when you publish a result. Every method depends on the weights,
    because a network reads the noise level.
    """
    return _core.weights_digest()
