site_name: todkit
site_description: Dialogue models for Hugging Face Transformers
site_dir: build/site
use_directory_urls: false  # so that the pages also open from the folder, without a server
hooks: [tools/manual.py]

theme:
  name: readthedocs
  highlightjs: false  # it would load from another host
extra_css: [style.css]
markdown_extensions:
  - toc: {permalink: true}

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

nav:
  - Start: [index.md, tutorial.md, choosing.md]
  - Guides:
      - data.md
      - discovery.md
      - intents.md
      - entities.md
      - state.md
      - forms.md
      - acts.md
      - replies.md
      - multitask.md
      - persona.md
      - errors.md
      - calling.md
      - serving.md
      - demo.md
      - exports.md
      - training.md
      - pretraining.md
      - scale.md
  - Results: [results.md]
  - For researchers: [equations.md]
  - Reference: [commands.md, api.md, formats.md, corpora.md, upgrading.md]
  - Contributing: [architecture.md]
