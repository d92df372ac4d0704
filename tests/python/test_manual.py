"""The manual's examples run, and its links lead somewhere."""

import re
import shlex

import numpy as np
import pytest

import fdsc
from fdsc.cli import main
from native import ROOT, code_blocks
from scan_files import noisy_body, outside_view, save_series

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def commands(page):
    """Those that need no cluster, and no scan of a physical phantom."""
    lines = (line for block in code_blocks(page, "sh") for line in block.splitlines())
    return [line for line in lines if re.match("fdsc (?!.*--(scheduler|insert))", line)]


@pytest.fixture
def scans(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    padded = np.where(outside_view(96), np.int16(-2000), noisy_body(4, 96))
    save_series(tmp_path / "scan", padded, PixelPaddingValue=-2000)
    save_series(tmp_path / "reference", noisy_body(3, 96, seed=1))
    fdsc.io.write("scan.nii.gz", (scan := fdsc.io.read("scan")).values, like=scan)


@pytest.mark.parametrize(
    "page", [p for p in PAGES if code_blocks(p, "python")], ids=lambda p: p.name
)
def test_python_examples_run(page, scans):
    names = {}
    for block in code_blocks(page, "python"):
        exec(compile(block, page.name, "exec"), names)
    assert names.keys() > {"__builtins__"}


def test_commands_succeed_one_after_another(scans):
    # A reader skips a line that an earlier page gave.
    lines = dict.fromkeys(command for page in PAGES for command in commands(page))
    assert len(lines) > 5
    for command in lines:
        assert main(shlex.split(command, comments=True)[1:]) == 0, command


@each_page
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```", "", page.read_text("utf-8"), flags=re.DOTALL)
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        file = page.parent / target if target else page
        assert file.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", file.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]
