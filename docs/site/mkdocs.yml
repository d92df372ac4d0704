# mkdocs build --strict -f docs/site/mkdocs.yml
# It needs mkdocs 1, mkdocs-material, mkdocstrings[python] and latex2mathml: the `docs` extra.
site_name: fdsc
docs_dir: ..
site_dir: ../../build-site
exclude_docs: |
  /site/
  *.py
use_directory_urls: false
hooks: [hooks.py]

theme:
  name: material
  font: false
  features: [content.code.copy, navigation.footer, navigation.sections, search.highlight]

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

markdown_extensions:
  - pymdownx.superfences
  - toc:
      permalink: true
      toc_depth: 3
      # GitHub's anchors, so that one link serves both.
      slugify: !!python/object/apply:pymdownx.slugs.slugify {kwds: {case: lower}}

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [../../python]
          options:
            docstring_style: numpy
            docstring_section_style: list
            merge_init_into_class: true
            separate_signature: true
            show_bases: false
            show_root_toc_entry: false
            show_source: false

nav:
  - Start:
      - fdsc: index.md
      - walkthrough.md
      - settings.md
  - Using it:
      - command.md
      - python.md
      - embedding.md
      - napari.md
      - evaluation.md
      - clusters.md
  - Recipes:
      - recipes/monai.md
      - recipes/archive.md
      - recipes/micro-ct.md
  - How it works, and how well:
      - method.md
      - networks.md
      - results.md
      - validation.md
      - paper.md
  - Reference:
      - api/fdsc.md
      - api/io.md
      - api/evaluation.md
      - files.md
      - writing.md
      - dictionary-format.md
      - platforms.md
  - The project:
      - development.md
      - CHANGELOG.md
      - Licence: LICENSE.md
