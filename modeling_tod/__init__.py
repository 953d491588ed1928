"""Models, and their losses as pure functions."""
