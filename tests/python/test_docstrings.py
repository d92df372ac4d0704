"""The API reference is made from the docstrings, so they are whole and their examples run."""

import doctest
import inspect
import pkgutil
import re
from functools import cached_property
from importlib import import_module

import pytest

import fdsc


def modules(package):
    """Their names. The napari plug-in is not even imported, since it needs Qt."""
    yield package.__name__
    for _, name, is_package in pkgutil.iter_modules(package.__path__, f"{package.__name__}."):
        if "napari" not in name and not name.endswith("__main__"):
            yield from modules(import_module(name)) if is_package else [name]


def public_names():
    for package in (fdsc, fdsc.evaluation, fdsc.io):
        for name in package.__all__:
            value, full_name = getattr(package, name), f"{package.__name__}.{name}"
            yield full_name, value
            for member, own in vars(value).items() if inspect.isclass(value) else ():
                is_code = inspect.isroutine(own) or isinstance(own, property | cached_property)
                if is_code and not member.startswith("_"):
                    yield f"{full_name}.{member}", getattr(value, member)


PUBLIC = dict(public_names())
EXAMPLES = {
    example.name: example
    for name in modules(fdsc)
    for example in doctest.DocTestFinder().find(import_module(name), globs={})
    if example.examples
}


@pytest.mark.parametrize("name", EXAMPLES)
def test_an_example_runs_alone_in_an_empty_folder(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    said = []
    result = doctest.DocTestRunner(verbose=False).run(EXAMPLES[name], out=said.append)
    assert not result.failed, "".join(said)


def test_the_main_functions_have_an_example():
    shown = {name.rpartition(".")[2] for name in EXAMPLES}
    assert {"denoise", "Denoiser", "Dictionary", "estimate_noise", "simulate", "evaluate"} <= shown


@pytest.mark.parametrize("name", PUBLIC)
def test_a_public_name_has_a_docstring(name):
    summary = (PUBLIC[name].__doc__ or "").strip().partition("\n")[0]
    assert summary.endswith(".")  # unlike the signature that a dataclass or pybind11 writes


def test_a_list_of_parameters_has_those_of_the_signature():
    sections = {
        name: re.search(r"(?s)Parameters\n-+\n(.*?)(\n\n\S|$)", inspect.getdoc(value) or "")
        for name, value in PUBLIC.items()
    }
    assert sections["fdsc.denoise"]
    for name in filter(sections.get, sections):
        heads = " ".join(re.findall(r"(?m)^\S[^:\n]*", sections[name][1]))
        taken = inspect.signature(PUBLIC[name]).parameters.keys() - {"self"}
        assert set(re.findall(r"\w+", heads)) == taken, name
