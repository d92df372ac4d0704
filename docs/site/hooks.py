"""Lets MkDocs build pages that are written for GitHub: the README, its links, and equations."""

import re
from pathlib import Path

from latex2mathml.converter import convert
from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files

ROOT = Path(__file__).resolve().parents[2]
TOP_PAGES = {"README.md": "index.md", "CHANGELOG.md": "CHANGELOG.md", "LICENSE": "LICENSE.md"}


def on_files(files: Files, config: MkDocsConfig) -> Files:
    """Add the pages at the top of the repository, as if they lay in docs/."""
    for source, page in TOP_PAGES.items():
        text = (ROOT / source).read_text("utf-8").replace("](docs/", "](")
        files.append(File.generated(config, page, content=text))
    return files


def on_page_markdown(markdown: str, **_: object) -> str:
    """Follow those pages with the links, and turn equations into MathML, which needs no script."""
    for source, page in TOP_PAGES.items():
        markdown = re.sub(rf"\]\((?:\.\./)?((?:\.\./)*){source}\b", rf"](\1{page}", markdown)
    markdown = re.sub(
        r"(?ms)^```math\n(.*?)^```",
        lambda found: f'<div style="overflow: auto">{convert(found[1], display="block")}</div>',
        markdown,
    )
    return re.sub(r"\$`(.+?)`\$", lambda found: convert(found[1]), markdown)
