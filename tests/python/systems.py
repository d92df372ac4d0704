"""What the tests do differently on Windows, and what does not exist there."""

import os
import re
import signal
import subprocess
import sys
from contextlib import suppress

import pytest

WINDOWS = sys.platform == "win32"

_PRESS_CTRL_C = """
import ctypes, sys
kernel = ctypes.windll.kernel32
kernel.FreeConsole()
assert kernel.AttachConsole(int(sys.argv[1]))
assert kernel.SetConsoleCtrlHandler(None, True) and kernel.GenerateConsoleCtrlEvent(0, 0)
"""


def needs_posix(subject):
    return pytest.mark.skipif(WINDOWS, reason=f"Windows has no {subject}")


def slashed(text):
    """Write the paths in a message with "/", and leave escapes such as that of ESC as they are."""
    return re.sub(r"\\(?!x[0-9a-f]{2}|u[0-9a-f]{4})", "/", text) if WINDOWS else text


def link(path, target):
    """Make a symbolic link, or skip the test: Windows asks for a privilege, and Wine has none."""
    with suppress(*[OSError] * WINDOWS):
        path.symlink_to(target, (path.parent / target).is_dir())
    if not path.is_symlink():
        pytest.skip("symbolic links cannot be made here")


def limited(kind, amount):
    """Return the options for a process with a limit, such as "FSIZE"."""
    resource = pytest.importorskip("resource", reason="Windows has no resource limits")
    number = getattr(resource, f"RLIMIT_{kind}")
    return {"preexec_fn": lambda: resource.setrlimit(number, (amount, amount))}


def heeding(name):
    """Return the options for a process that `send` can stop, whatever this one ignores."""
    if name == "SIGKILL":
        return {}
    if not WINDOWS:
        return {"preexec_fn": lambda: signal.signal(signal.Signals[name], signal.SIG_DFL)}
    if name != "SIGINT":
        pytest.skip(f"Windows sends no {name}")
    return {"creationflags": subprocess.CREATE_NO_WINDOW}  # a console of its own


def send(name, pid):
    """Send a signal. On Windows, SIGINT is Ctrl-C at the process's console, and SIGKILL ends it."""
    if not WINDOWS:
        os.kill(pid, signal.Signals[name])
    elif name == "SIGINT":
        subprocess.run([sys.executable, "-c", _PRESS_CTRL_C, str(pid)], check=True)
    else:
        os.kill(pid, signal.SIGTERM)
