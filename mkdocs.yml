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
  - Start: [index.md, tutorial.md, migrating.md, hub.md]
  - Jobs: [intents.md, entities.md, state.md, replies.md, persona.md]
  - Guides: [data.md, training.md, models.md, evaluation.md, calling.md, serving.md, exports.md]
  - Research: [results.md, equations.md]
  - Reference: [commands.md, api.md, formats.md, reference.md]
  - Contributing: [architecture.md]
