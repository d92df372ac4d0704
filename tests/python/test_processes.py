"""fdsc among other processes and thread pools. Each case runs in an interpreter of its own."""

import multiprocessing
import os
import pickle
import subprocess
import sys

import numpy as np
import pytest

import fdsc
from systems import needs_posix

PRELUDE = """
import multiprocessing, os, numpy as np, fdsc
image = np.random.default_rng(0).normal(0, 20, (4, 64, 64))

def threads_started(**options):
    denoiser = fdsc.Denoiser(preset="fast", **options)
    before = len(os.listdir("/proc/self/task"))
    denoiser(image)
    return len(os.listdir("/proc/self/task")) - before
"""


def output_of(code, *launcher, **variables):
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("OMP_")}
    result = subprocess.run(
        [*launcher, sys.executable, "-c", PRELUDE + code],
        env=inherited | variables,
        capture_output=True,
        text=True,
        timeout=120,  # a forked worker that waits for its parent's threads would wait for ever
    )
    assert result.returncode == 0, result.stderr
    return result.stdout.strip()


@pytest.fixture(scope="module")
def threaded():
    if sys.platform != "linux" or output_of("print(threads_started(threads=2))") == "0":
        pytest.skip("needs Linux and a build with OpenMP")


@pytest.mark.parametrize("start", multiprocessing.get_all_start_methods())
def test_workers_finish_after_the_parent_has_denoised(start):
    code = f"""
denoiser = fdsc.Denoiser(preset="fast", noise=20, threads=3)
expected = denoiser(image)
with multiprocessing.get_context("{start}").Pool(2) as pool:
    print(np.array_equal(pool.map(denoiser, image), expected))
"""
    assert output_of(code) == "True"


@needs_posix("fork")
def test_a_fork_while_another_thread_is_denoising():
    code = """
import threading
denoiser = fdsc.Denoiser(preset="fast", noise=20, threads=2)
inside, forked = threading.Event(), threading.Event()

def pause(done):
    if done > 0.3:
        inside.set()
        forked.wait()

threading.Thread(target=lambda: denoiser(image, progress=pause)).start()
inside.wait()
if (child := os.fork()) == 0:
    os._exit(0 if denoiser(image).std() < 15 else 1)
forked.set()
print(os.waitpid(child, 0)[1])
"""
    assert output_of(code) == "0"


@pytest.mark.parametrize("method", ["grouped", "fdsc2"])
def test_a_pickle_keeps_the_dictionary_the_options_and_the_noise(method):
    image = np.random.default_rng(0).normal(0, 20, (48, 48))
    dictionary = fdsc.Dictionary.build(image[None], patch_size=5, max_atoms=50)
    assert pickle.loads(pickle.dumps(dictionary)).digest == dictionary.digest
    noise = fdsc.estimate_noise(image)
    denoiser = fdsc.Denoiser(dictionary, method=method, strength=0.7, noise=noise)
    assert np.array_equal(pickle.loads(pickle.dumps(denoiser))(image), denoiser(image))


def test_the_default_is_all_cores_unless_omp_num_threads_is_set():
    code = "print(fdsc.default_threads())"
    assert output_of(code, OMP_NUM_THREADS="1") == "1"
    if sys.platform != "linux":  # where a quota may hold it lower
        assert int(output_of(code)) == min(os.cpu_count(), 64)


@pytest.mark.usefixtures("threaded")
class TestThreadCount:
    def test_follows_omp_num_threads_unless_given(self):
        code = "print(fdsc.default_threads(), threads_started(), threads_started(threads=3))"
        assert output_of(code, OMP_NUM_THREADS="1") == "1 0 2"

    def test_follows_threadpoolctl(self):
        code = """
from threadpoolctl import threadpool_limits
usual = fdsc.default_threads()
with threadpool_limits(1):
    print(fdsc.default_threads(), threads_started())
print(fdsc.default_threads() == usual)
"""
        assert output_of(code, OMP_NUM_THREADS="4") == "1 0\nTrue"

    def test_follows_the_cpu_affinity(self):
        core = str(min(os.sched_getaffinity(0)))
        assert output_of("print(fdsc.default_threads())", "taskset", "-c", core) == "1"

    @pytest.mark.parametrize(
        ("groups", "files", "expected"),
        [
            ("0::/", {"cpu.max": "250000 100000"}, 3),
            ("0::/", {"cpu.max": "10000 100000"}, 1),
            ("0::/", {"cpu.max": "max 100000"}, 8),
            ("0::/", {}, 8),
            ("0::/a/b", {"a/b/cpu.max": "400000 100000", "a/cpu.max": "max 100000"}, 4),
            ("0::/a/b", {"a/b/cpu.max": "400000 100000", "a/cpu.max": "200000 100000"}, 2),
            ("1:cpu:/", {"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "1000"}, 8),
            ("1:cpu:/hidden", {"cpu/cpu.cfs_quota_us": "2000", "cpu/cpu.cfs_period_us": "1000"}, 2),
            (
                "2:cpuset:/\n1:cpu,cpuacct:/a",
                {"cpu/a/cpu.cfs_quota_us": "5000", "cpu/a/cpu.cfs_period_us": "1000"},
                5,
            ),
        ],
    )
    def test_follows_the_cpu_quota(self, groups, files, expected, tmp_path):
        for name, text in {"groups": groups, **files}.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text + "\n")
        # Only the new process sees these files in place of the kernel's.
        mounts = 'mount --bind "$0" /sys/fs/cgroup && mount --bind "$0/groups" /proc/$$/cgroup'
        launcher = ["unshare", "--map-root-user", "--mount", "sh", "-c", f'{mounts} && exec "$@"']
        if subprocess.run([*launcher, tmp_path, "true"], capture_output=True).returncode != 0:
            pytest.skip("needs a private mount namespace")
        code = "print(fdsc.default_threads())"
        assert output_of(code, *launcher, tmp_path, OMP_NUM_THREADS="8") == str(expected)
