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
            show_bases: false
            separate_signature: true
            show_signature_annotations: true
            inherited_members: true
            # Members that only the project itself calls.
            filters:
              - "!^_"
              - "!^(brackets|forms|entrywise|certifiable|built_in|magnitudes|project_rows|support|holds|slack|sides)$"
              - "!^(iterates|require_unchanged|holding|typed|made_with|conditions_on|polynomial|irregularity)$"
