"""Times calls through C++ and C. It builds benchmarks/native, and so needs CMake."""

import functools
import subprocess
import tempfile
from pathlib import Path

from results import FOLDER
from scans import Volume


@functools.cache
def program() -> Path:
    folder, source = FOLDER / "native", Path(__file__).with_name("native")
    for command in (["-S", source, "-B", folder], ["--build", folder, "-j2"]):
        subprocess.run(["cmake", *command], check=True, stdout=subprocess.DEVNULL)
    return folder / "time_call"


def native_seconds(
    feature: str, source: Volume | Path, calls: int, threads: int = 0
) -> list[float]:
    """Through C++, then through C."""
    with tempfile.NamedTemporaryFile() as file:
        if isinstance(source, Path):
            arguments = [source, 1, 1]
        else:
            source.tofile(file.name)
            arguments = [file.name, source.size // source.shape[-1] ** 2, source.shape[-1]]
        command = [program(), feature, *arguments, threads, calls]
        return list(map(float, subprocess.check_output(list(map(str, command))).split()))
