"""Builds the pages, which are written for GitHub, into a site.

sphinx-build -W -c docs/site . build-site
"""

import re

from latex2mathml.converter import convert
from sphinx.application import Sphinx

import fdsc

CONTENTS = {
    "Start": "walkthrough settings",
    "Using it": "command python embedding napari evaluation clusters",
    "Recipes": "recipes/monai recipes/archive recipes/micro-ct",
    "How it works, and how well": "method networks results validation paper",
    "Reference": "api/fdsc api/io api/evaluation files writing dictionary-format platforms",
    "The project": "development ../CHANGELOG",
}

project = "fdsc"
release = fdsc.__version__
root_doc = "README"
include_patterns = ["README.md", "CHANGELOG.md", "docs/**"]
exclude_patterns = [".*", "build*"]

extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
myst_heading_anchors = 3
default_role = "code"
autodoc_default_options = {"members": True}
autodoc_typehints = "none"  # NumPy's ArrayLike alone would fill three lines
napoleon_attr_annotations = False
napoleon_use_ivar = True

html_theme = "furo"
html_title = f"fdsc {release}"
html_extra_path = ["index.html"]
html_static_path = ["style.css"]
html_css_files = ["style.css"]
html_copy_source = False
html_show_copyright = False


def as_mathml(page: str) -> str:
    """Browsers draw MathML by themselves, so the site needs no script from elsewhere."""
    page = re.sub(
        r"(?ms)^```math\n(.*?)^```",
        lambda tex: f'<div class="math-wrapper">{convert(tex[1], display="block")}</div>',
        page,
    )
    page = re.sub(r"\$`(.+?)`\$", lambda tex: convert(tex[1]), page)
    return page.replace("<mo>&#x0005E;", "<mo>&#x002C6;")  # a hat, not a caret


def adapt(app: Sphinx, name: str, source: list[str]) -> None:
    source[0] = as_mathml(source[0])
    if name == root_doc:
        for caption, pages in CONTENTS.items():
            entries = "".join(f"docs/{page}\n" for page in pages.split())
            source[0] += f"\n```{{toctree}}\n:hidden:\n:caption: {caption}\n{entries}```\n"


def setup(app: Sphinx) -> None:
    app.connect("source-read", adapt)
