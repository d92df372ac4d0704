"""The C++ and C tests, and real programs that link the library.

FDSC_TEST_MATRIX=1 adds the cases that each build the library again, or need Clang or ITK.
"""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest

import fdsc
from native import ROOT, build, code_blocks, run

CONSUMERS = ROOT / "tests/consumers"
EIGEN = ROOT / "cpp/third_party/eigen"
CC = os.environ.get("CC", "cc")
CLANG = {"CMAKE_CXX_COMPILER": "clang++", "CMAKE_C_COMPILER": "clang"}
SHARED = {"BUILD_SHARED_LIBS": "ON"}
OWN_THREADS = {"FDSC_OPENMP": "OFF"}

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="it uses Linux's tools")
matrix = pytest.mark.skipif("FDSC_TEST_MATRIX" not in os.environ, reason="FDSC_TEST_MATRIX not set")


class Library(NamedTuple):
    tree: Path
    prefix: Path
    file: Path

    def build(self, source, folder, **settings):
        return build(source, folder, CMAKE_PREFIX_PATH=self.prefix, **settings)


@pytest.fixture(
    scope="module",
    params=[
        pytest.param({}, id="static"),
        pytest.param(SHARED | CLANG | OWN_THREADS, id="shared-clang-own-threads", marks=matrix),
    ],
)
def library(request, tmp_path_factory):
    """Built, installed, and then moved, by way of paths with spaces."""
    folder = tmp_path_factory.mktemp("library")
    tree = build(ROOT, folder / "build tree", FDSC_TESTS="ON", **request.param)
    run("cmake", "--install", tree, "--prefix", folder / "staged")
    prefix = (folder / "staged").rename(folder / "install prefix")
    return Library(tree, prefix, min(prefix.rglob("libfdsc.*")))


def assert_denoises_as_python(program, **variables):
    image = np.random.default_rng(0).normal(0, 20, (96, 120)).astype(np.float32)
    image[30:70, 40:90] += 200
    image[50, 50:60] = np.nan
    result = subprocess.run(
        [program, "96", "120"],
        input=image.tobytes(),
        capture_output=True,
        env=os.environ | variables,
    )
    assert (result.returncode, result.stderr) == (0, b"")
    pixels = np.frombuffer(result.stdout, np.float32).reshape(image.shape)
    assert np.array_equal(np.isnan(pixels), np.isnan(image))
    # Another compiler rounds otherwise, which may tip the choice of a group here and there.
    assert np.nanmean(abs(pixels - fdsc.denoise(image))) < 0.02


def test_cpp_tests_pass_at_each_instruction_set_and_print_nothing_else(library):
    log = run("ctest", "--test-dir", library.tree, "--verbose", "--parallel", "2")
    printed = re.findall(r"^\d+: (?!Test |Working |Environment | FDSC_SIMD)(.+)", log, re.M)
    levels = [re.sub(r": \d+ passed, 0 failed$", "", line) for line in printed]
    assert set(levels) == set(fdsc.instruction_sets())


@pytest.mark.parametrize(("wanted", "is_found"), [("0.1", True), ("0.2", True), ("1.0", False)])
def test_a_project_finds_the_version_that_it_asks_for_or_a_later_one(
    library, wanted, is_found, tmp_path
):
    (tmp_path / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.21)\nproject(asking CXX)\n"
        f"find_package(fdsc {wanted} QUIET)\n"
        'message("found=${fdsc_FOUND} version=${fdsc_VERSION}")\n'
    )
    prefix = f"-DCMAKE_PREFIX_PATH={library.prefix}"
    log = run("cmake", "-G", "Ninja", "-S", tmp_path, "-B", tmp_path / "build", prefix)
    assert (f"found=1 version={fdsc.__version__}\n" in log) == is_found


def test_no_symbol_can_clash_with_a_host(library):
    shared = library.file.suffix == ".so"
    listing = run("nm", "-C", "--defined-only", "-D" if shared else "-g", library.file)
    names = re.findall(r"^[0-9a-f]+ \w (.*)", listing, re.M)
    assert "fdsc_denoise" in names
    assert not [name for name in names if re.search(r"\bEigen::", name)]
    if shared:
        assert not [name for name in names if re.search("eigen|fdsc::kernels", name)]


def test_examples_end_closer_to_the_truth(library, tmp_path):
    examples = library.build(ROOT / "cpp/examples", tmp_path)
    for name in ("minimal_c", "minimal_cpp", "reconstruction"):
        before, after = map(float, re.findall(r"([\d.]+) HU", run(examples / name)))
        assert after < 0.8 * before


def test_a_c_project_finds_the_package(library, tmp_path):
    program = library.build(CONSUMERS / "c_only", tmp_path) / "filter"
    assert_denoises_as_python(program)


def test_a_host_with_its_own_eigen_and_flags_finds_the_package(library, tmp_path):
    program = library.build(CONSUMERS / "host", tmp_path, HOST_EIGEN=EIGEN) / "filter"
    assert_denoises_as_python(program)


@pytest.mark.skipif(not shutil.which("pkg-config"), reason="pkg-config is not installed")
def test_pkg_config_is_enough_to_link(library, tmp_path):
    folder = library.file.parent
    flags = run("pkg-config", "--cflags", "--libs", "fdsc", PKG_CONFIG_PATH=folder / "pkgconfig")
    run(CC, CONSUMERS / "filter.c", "-o", tmp_path / "filter", *shlex.split(flags))
    assert_denoises_as_python(tmp_path / "filter", LD_LIBRARY_PATH=folder)


def test_the_manuals_code_compiles_and_its_programs_run(library, tmp_path):
    blocks = [
        (language, block)
        for page in ("README.md", "docs/embedding.md")
        for language in ("c", "cpp")
        for block in code_blocks(page, language)
        if "itk" not in block
    ]
    programs = []
    project = ["cmake_minimum_required(VERSION 3.21)", "project(manual C CXX)"]
    project += ["find_package(fdsc REQUIRED)", "link_libraries(fdsc::fdsc)"]
    for number, (language, block) in enumerate(blocks):
        (tmp_path / f"{number}.{language}").write_text(block)
        if "int main(" in block:
            programs.append(tmp_path / f"build/block{number}")
        kind = "executable" if "int main(" in block else "library"
        project.append(f"add_{kind}(block{number} {number}.{language})")
    (tmp_path / "CMakeLists.txt").write_text("\n".join(project))
    library.build(tmp_path, tmp_path / "build")
    assert len(blocks) >= 3
    for program in programs:
        run(program, cwd=tmp_path)


@matrix
def test_the_manuals_lines_work_on_an_itk_image(library, tmp_path):
    (block,) = (block for block in code_blocks("docs/embedding.md", "cpp") if "itk" in block)
    (tmp_path / "manual.cpp").write_text(block)
    host = library.build(CONSUMERS / "itk", tmp_path / "build", MANUAL=tmp_path / "manual.cpp")
    assert run(host / "itk_host") == ""


@matrix
@pytest.mark.parametrize(
    ("via", "settings"),
    [
        ("add_subdirectory", {"CMAKE_INTERPROCEDURAL_OPTIMIZATION": "ON"}),
        ("FetchContent", CLANG | {"CMAKE_UNITY_BUILD": "ON"}),
    ],
    ids=["add_subdirectory-lto", "FetchContent-clang-unity"],
)
def test_a_host_with_no_build_type_builds_it_inside_itself(via, settings, tmp_path):
    source = tmp_path / "fdsc source"
    shutil.copytree(ROOT / "cpp", source / "cpp")
    shutil.copy(ROOT / "CMakeLists.txt", source)
    if via == "FetchContent":
        source = shutil.make_archive(source, "tar", source)
    host = build(
        CONSUMERS / "host",
        tmp_path / "host build",
        FDSC_VIA=via,
        FDSC_SOURCE=source,
        HOST_EIGEN=EIGEN,
        **settings,
    )
    assert_denoises_as_python(host / "filter")

    compiles = [
        line for line in run("ninja", "-C", host, "-t", "commands").split("\n") if " -c " in line
    ]
    assert {("-O3" in line, "filter.dir" in line) for line in compiles} == {
        (True, False),
        (False, True),
    }
    run("cmake", "--install", host, "--prefix", tmp_path / "prefix")
    assert [path.name for path in (tmp_path / "prefix").glob("*/*")] == ["filter"]
