"""A web page on which to try checkpoints."""

# Importing transformers registers our classes, which must not happen while a module of this folder is half loaded.
import transformers  # noqa: F401
