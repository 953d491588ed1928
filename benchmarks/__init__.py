"""The scripts that give every figure of docs/results.md. Run one from the root of the repository, with `python -m`."""
