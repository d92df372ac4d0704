"""Errors that name the file and the cause, and the size limits."""

import errno
import math
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from fdsc import _core
from fdsc._arguments import exceeds_limits
from fdsc._errors import FileError as FileError

MAX_SIDE = _core.max_side
MAX_SLICE_PIXELS = _core.max_slice_pixels
MAX_SLICES = 2**20
MAX_DEFLATE_RATIO = 1032  # no deflate stream expands by more
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


class NotAScanError(FileError):
    """A file is sound, but it holds something else than CT slices, such as a dose report.

    The command skips such a file in a folder. The `cause` says what the file is.
    """


def explain(error: BaseException) -> str:
    """Put an error into one line."""
    if isinstance(error, OSError) and error.filename and error.strerror:
        return f"{error.filename}: {error.strerror}"
    return "out of memory" if isinstance(error, MemoryError) else str(error) or repr(error)


def failure(path: Path, error: BaseException) -> FileError:
    """Restate `error` without its traceback, naming `path` unless it names a file itself."""
    if isinstance(error, FileError):
        return FileError(error.path, error.cause)
    if isinstance(error, OSError) and error.filename and error.strerror:
        return FileError(Path(error.filename), error.strerror)
    return FileError(path, explain(error))


@contextmanager
def reading(path: Path, what: str) -> Iterator[None]:
    """Turn whatever a format's library raises into a `FileError`.

    The library's own words are dropped, because they may quote a patient's details.
    """
    try:
        yield
    except FileError:
        raise
    except MemoryError:
        raise FileError(path, f"not enough memory for the {what}") from None
    except Exception as error:
        if isinstance(error, OSError) and error.errno in _NO_ROOM:  # only unpacking writes
            cause = f"{error.strerror}, in unpacking {path}; set TMPDIR to a folder with more room"
            raise FileError(Path(tempfile.gettempdir()), cause) from None
        if isinstance(error, OSError) and error.strerror and error.errno != errno.EINVAL:
            raise FileError(path, error.strerror) from None
        raise FileError(path, f"damaged or truncated {what}") from None


def check_size(path: Path, shape: Sequence[int]) -> None:
    """Refuse a header whose `shape`, ``(..., y, x)``, is empty or beyond the limits."""
    size = " x ".join(map(str, shape))
    if not 2 <= len(shape) <= 4 or min(shape) < 1:
        raise FileError(path, f"a size of {size or 1} is not that of a 2-D, 3-D or 4-D image")
    if exceeds_limits(shape) or math.prod(shape[:-2]) > MAX_SLICES:
        raise FileError(
            path,
            f"the header claims a size of {size}; the limits are {MAX_SIDE:,} pixels a side, "
            f"{MAX_SLICE_PIXELS:,} a slice and {MAX_SLICES:,} slices",
        )


def check_length(path: Path, claimed: int, held: int) -> None:
    """Refuse a file that cannot hold the bytes of pixel data that its header claims."""
    if held < claimed:
        raise FileError(
            path, f"truncated: too short for the {claimed:,} bytes of pixels that its header claims"
        )
