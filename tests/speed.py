import pytest


def slow(*values):
    """Parameters whose tests only `make test-all` runs. A tuple is one set of several parameters."""
    return [pytest.param(*each if isinstance(each, tuple) else [each], marks=pytest.mark.slow) for each in values]
