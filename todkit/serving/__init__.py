"""The HTTP server. Importing this folder, `limits` or `access` needs neither torch nor the `serve` extra."""
