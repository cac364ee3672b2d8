site_name: rankwise
site_description: Train a ranker, make its lists diverse, and know how good each list is before you serve it.
site_dir: build/manual
strict: true
validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn

theme:
  name: material
  font: false
  features: [navigation.sections, navigation.footer, content.code.copy]

hooks: [docs/generate.py]
exclude_docs: |
  generate.py
  __pycache__/

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            extensions: ["docs/generate.py:FenceDoctests"]
            heading_level: 3
            show_root_heading: true
            show_root_full_path: false
            show_source: false
            show_if_no_docstring: true
            separate_signature: true
            docstring_options: {warnings: false}

markdown_extensions:
  - tables
  - pymdownx.superfences
  - toc: {permalink: true}

nav:
  - Start here: index.md
  - Tutorials:
      - A shop: shop.md
      - A search team: search-team.md
      - Another tool's lists: other-tools.md
  - Recommending:
      - What a log's rows mean: meaning.md
      - Logs with time: time.md
      - Ratings: recommending.md
      - New items: new-items.md
      - Your own model: own-model.md
  - Searching:
      - Text: text.md
      - Clicks: clicks.md
      - Feature files: searching.md
      - Fusing runs: fusion.md
      - Export and import: export.md
  - Shaping lists:
      - Rules: rules.md
      - Diversity: diversity.md
      - Explanations: explaining.md
      - Chances and value: chances.md
  - Evaluating:
      - The report card: card.md
      - Measures: measures.md
      - Backtests: backtest.md
      - Experiments: experiments.md
  - In production:
      - Serving: serving.md
      - Live events: live.md
      - Recipes and retraining: recipes.md
      - Monitoring: monitoring.md
      - Clusters: cluster.md
      - Speed: speed.md
  - Methods:
      - Models: models.md
      - Published results: results.md
      - Forecasting: forecasting.md
      - Forecasts for users: forecasting-users.md
      - Forecasts for runs: forecasting-runs.md
  - The papers:
      - Diversity: diversity-study.md
      - Forecasts: forecast-study.md
  - Reference:
      - Input and output: input.md
      - Commands: commands.md
      - Python: python.md
      - Recipe keys and environment: reference.md
      - Architecture: architecture.md
