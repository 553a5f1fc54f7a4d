site_name: dgd2
strict: true
use_directory_urls: false
exclude_docs: |
  *.py
  __pycache__/
hooks: [docs/hooks.py]
extra_css: [style.css]
validation: {omitted_files: warn, anchors: warn, unrecognized_links: warn}
theme:
  name: material
  font: false
  features: [navigation.sections, content.code.copy]
markdown_extensions:
  - tables
  - pymdownx.superfences
  - toc: {permalink: true, slugify: !!python/object/apply:pymdownx.slugs.slugify {kwds: {case: lower}}}
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            docstring_style: numpy
            docstring_section_style: list
            # A parameter's type is in the signature, and keywords that are a command's options are not.
            docstring_options: {warn_unknown_params: false}
            heading_level: 3
            show_root_heading: true
            show_source: false
            show_if_no_docstring: true
            show_bases: false
            separate_signature: true
            show_signature_annotations: true
            inherited_members: true
            # Members that only the project itself calls.
            filters:
              - "!^_"
              - "!^(brackets|forms|entrywise|built_in|magnitudes|project_rows|support|holds|slack|sides)$"
              - "!^(iterates|require_unchanged|holding|typed|made_with|conditions_on|polynomial|irregularity)$"
nav:
  - Start here: index.md
  - Guide:
      - guide/check.md
      - guide/data.md
      - guide/graphs.md
      - guide/fit.md
      - guide/low-rank.md
      - guide/models.md
      - guide/plan.md
      - guide/compare.md
      - guide/sweeps.md
      - guide/own-work.md
      - guide/prove.md
      - guide/falsify.md
      - guide/reports.md
      - guide/verify.md
  - Theory:
      - theory/theorems.md
      - theory/errata.md
      - theory/lemmas.md
      - theory/certificates.md
      - theory/models.md
      - theory/corollaries.md
      - theory/concentration.md
      - theory/experiments.md
      - theory/weak-premises.md
      - theory/cone-bound.md
      - theory/limit-bound.md
      - theory/changing-networks.md
      - theory/worst-case.md
      - theory/schedules.md
      - theory/fast-paths.md
  - Reference:
      - reference/commands.md
      - reference/python.md
      - reference/formats.md
      - reference/results.md
      - reference/defaults.md
      - reference/sizes.md
      - reference/performance.md
      - reference/testing.md
