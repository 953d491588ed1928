"""A web page on which to try checkpoints."""
