"""Keep a model from changing under the threads that answer with it."""

from collections.abc import Iterator
from contextlib import contextmanager
from threading import Condition, Lock, get_ident

_entrance, _left = Lock(), Condition()
_inside: set[int] = set()


@contextmanager
def answering() -> Iterator[None]:
    """Any number of threads may be in this block at once."""
    with _entrance:
        _inside.add(get_ident())
    try:
        yield
    finally:
        with _left:
            _inside.discard(get_ident())
            _left.notify()


@contextmanager
def changing() -> Iterator[None]:
    """Waits for the answers that are under way, and holds back new ones."""
    with _entrance, _left:
        _left.wait_for(lambda: not _inside)
        yield
