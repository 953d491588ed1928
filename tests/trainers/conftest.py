import gc

import pytest


@pytest.fixture(autouse=True)
def no_collections(monkeypatch):
    """Accelerate collects garbage when a run begins, which takes longer than these runs do."""
    monkeypatch.setattr(gc, "collect", lambda *_: 0)
