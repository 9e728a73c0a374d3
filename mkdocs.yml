site_name: sian-plug
site_dir: build/site
strict: true
use_directory_urls: false # so that the site also opens from a folder
validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn
theme:
  name: material
  font: false # or every reader's browser would fetch fonts from elsewhere
  features: [content.code.copy, navigation.footer, navigation.tabs]
markdown_extensions:
  - pymdownx.superfences
  - toc:
      permalink: true
      toc_depth: 3
nav:
  - Home: index.md
  - Guide:
      - guide/interactions.md
      - guide/compare.md
      - guide/plugin.md
  - Topics:
      - topics/tables.md
      - topics/designs.md
      - topics/survival.md
      - topics/constraints.md
      - topics/run.md
      - topics/python.md
      - topics/report.md
      - topics/questions.md
      - topics/export.md
      - topics/claims.md
      - topics/saved-models.md
      - topics/compare.md
      - plugins.md
  - Reference:
      - reference/commands.md
      - reference/python.md
      - Built-in plugins:
          - reference/detectors.md
          - reference/heredity.md
          - reference/references.md
          - reference/selectors.md
          - reference/backends.md
          - reference/objectives.md
          - reference/baselines.md
          - reference/datasets.md
          - reference/scorers.md
          - reference/suites.md
      - For plugin authors:
          - reference/contract.md
          - reference/tools.md
          - reference/testing.md
  - Method: method.md
  - Benchmarks:
      - benchmarks.md
      - leaderboard.md
  - Development: development.md
