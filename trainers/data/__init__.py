"""Examples, collators, sampling and streams."""
