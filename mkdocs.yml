site_name: Jalon
site_description: A Temporal plugin that lets LLM agents act on real systems safely
exclude_docs: |
  hooks.py
  __pycache__/

theme:
  name: material
  font: false
  features: [content.code.copy, navigation.footer, navigation.sections]

hooks: [docs/hooks.py]

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            filters: public
            heading_level: 3
            members_order: source
            merge_init_into_class: true
            separate_signature: true
            show_bases: false
            show_if_no_docstring: true
            show_root_toc_entry: false
            show_signature_annotations: true
            show_source: false

markdown_extensions:
  - toc: {permalink: true, toc_depth: 3}
  - pymdownx.highlight
  - pymdownx.superfences:
      custom_fences:
        - {name: mermaid, class: mermaid, format: !!python/name:pymdownx.superfences.fence_code_format ""}

# With --strict, each of these fails the build.
validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn

nav:
  - Home: index.md
  - Tutorial: tutorial.md
  - Guides:
      - guides/install.md
      - guides/tools.md
      - guides/mcp.md
      - guides/plans.md
      - guides/waits.md
      - guides/models.md
      - guides/approvals.md
      - guides/approvers.md
      - guides/policy.md
      - guides/retries.md
      - guides/inbox.md
      - guides/python.md
      - guides/conversations.md
      - guides/adapters.md
      - guides/serve.md
      - guides/host.md
      - guides/testing.md
      - guides/coordination.md
      - guides/crews.md
      - guides/specialists.md
      - guides/schedules.md
      - audit.md
      - guides/deployment.md
      - guides/store.md
      - guides/erasure.md
      - guides/telemetry.md
      - guides/troubleshooting.md
  - Reference:
      - reference/cli.md
      - reference/configuration.md
      - reference/api.md
      - reference/report.md
      - reference/temporal.md
  - Explanation:
      - explanation/concepts.md
      - guarantees.md
      - explanation/alternatives.md
      - explanation/reliability.md
      - speed.md
      - quality.md
      - architecture.md
