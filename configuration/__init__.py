"""Config classes, and the code that makes checkpoints self-contained."""
