"""The manual's examples run, its links lead somewhere, and it names every option."""

import contextlib
import re

import numpy as np
import pytest

import fdsc
import manual
from fdsc.cli import main
from native import ROOT
from scan_files import noisy_body, outside_view, save_series

DOCS = ROOT / "docs"
PAGES = [ROOT / "README.md", *sorted(DOCS.rglob("*.md"))]
# The recipes need other programs, and tests/integrations runs them.
WITH_EXAMPLES = [p for p in PAGES if p.parent.name != "recipes" and any(manual.steps(p))]


def page_name(page):
    return page.relative_to(ROOT).as_posix()


@pytest.fixture(scope="module")
def reader(tmp_path_factory):
    """One folder for all pages, so that no example is in another's way, and the commands so far."""
    folder = tmp_path_factory.mktemp("reader")
    padded = np.where(outside_view(96), np.int16(-2000), noisy_body(4, 96))
    scan = fdsc.io.read(save_series(folder / "scan", padded, PixelPaddingValue=-2000))
    save_series(folder / "reference", noisy_body(3, 96, seed=1))
    fdsc.io.write(folder / "scan.nii.gz", scan.values, like=scan)
    return folder, set()


@pytest.mark.parametrize("page", WITH_EXAMPLES, ids=page_name)
def test_examples_run(page, reader):
    (folder, given), names = reader, {}
    with contextlib.chdir(folder):
        for step in manual.steps(page):
            if step not in given:  # a reader skips a command that an earlier page gave
                manual.run(step, names)
            if manual.is_command(step):
                given.add(step)


def test_the_main_pages_have_examples():
    assert {p.stem for p in WITH_EXAMPLES} >= {"README", "walkthrough", "command", "python"}


@pytest.mark.parametrize("command", ["denoise", "build", "info", "simulate", "evaluate"])
def test_every_option_is_described(command, capsys):
    with contextlib.suppress(SystemExit):
        main([command, "--help"])
    options = set(re.findall(r"--[a-z-]+\b", capsys.readouterr().out))
    pages = ("command.md", "evaluation.md", "settings.md")
    text = "".join((DOCS / name).read_text("utf-8") for name in pages)
    assert len(options) > 1
    assert options <= set(re.findall(r"--[a-z-]+\b", text))


def prose(page):
    return re.sub(r"```.*?```", "", page.read_text("utf-8"), flags=re.DOTALL)


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=page_name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(page)):
        file = page.parent / target if target else page
        assert file.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", prose(file), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]
