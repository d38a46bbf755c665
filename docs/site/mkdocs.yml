# MkDocs refuses a config file at the top of the folder that it builds, so this one lies a level below.
site_name: Alchemy
docs_dir: ..
site_dir: ../../dist/site
exclude_docs: /site/
hooks: [front_page.py]
watch: [../../README.md]

strict: true
validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

theme:
  name: material
  font: false  # the default fonts come from another host
  features: [content.code.copy, navigation.footer, navigation.indexes, navigation.sections, search.highlight]
  palette:
    - {media: "(prefers-color-scheme: light)", scheme: default}
    - {media: "(prefers-color-scheme: dark)", scheme: slate}

plugins:
  - search:
      separator: '[\s\-,:;=.!?()\[\]{}"`/]+'  # so that `until` finds `training.until`

markdown_extensions:  # as a forge reads Markdown
  - pymdownx.escapeall: {hardbreak: true}
  - pymdownx.highlight
  - pymdownx.superfences
  - toc:
      permalink: true
      slugify: !!python/object/apply:pymdownx.slugs.slugify {kwds: {case: lower}}

nav:
  - Home: index.md
  - concepts.md
  - tutorial.md
  - gallery.md
  - Guides:
      - guides/make-a-dataset.md
      - guides/validate-a-download.md
      - guides/write-a-plugin.md
      - guides/write-a-task.md
      - guides/run-an-experiment.md
      - guides/make-a-model-learn.md
      - guides/evaluate-a-real-model.md
  - Reference:
      - reference/README.md
      - Look up a name:
          - reference/spec-keys.md
          - reference/commands.md
          - reference/python-api.md
          - reference/catalogue.md
      - Describe data:
          - reference/specs.md
          - reference/problems-and-splits.md
          - reference/templates-edits-and-notations.md
      - Write and check data:
          - reference/records-and-files.md
          - reference/shards-clusters-and-gpus.md
          - reference/validation.md
          - reference/audit.md
      - Extend Alchemy:
          - reference/plugins.md
          - reference/tasks.md
      - Train models:
          - reference/experiments.md
          - reference/tuning.md
          - reference/models.md
          - reference/objectives.md
      - Ask other models:
          - reference/endpoints.md
          - reference/other-tools.md
      - Understand results:
          - reference/scoring.md
          - reference/reports-and-comparisons.md
          - reference/reading-outputs.md
          - reference/looking-inside-a-model.md
  - Measurements:
      - results.md
      - performance.md
  - The project:
      - changelog.md
      - compatibility.md
      - architecture.md
      - contributing.md
