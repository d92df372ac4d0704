"""Building and running C and C++ programs."""

import os
import re
import subprocess
import sysconfig
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]

# The test extra puts cmake and ninja beside Python, which need not be on the PATH.
PATH = os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]])


def run(*command, cwd=None, **variables):
    """Return what a command prints, which must succeed."""
    result = subprocess.run(
        command,
        cwd=cwd,
        env=os.environ | {"PATH": PATH} | variables,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    assert result.returncode == 0, result.stdout
    return result.stdout


def build(source, folder, **settings):
    definitions = [f"-D{name}={value}" for name, value in settings.items()]
    run("cmake", "-G", "Ninja", "-S", source, "-B", folder, *definitions)
    run("cmake", "--build", folder)
    return folder


def code_blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", (ROOT / page).read_text("utf-8"), re.M | re.S)
