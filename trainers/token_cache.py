"""Keep each text's tokens on disk, so that later epochs and later runs need not tokenize it again."""

import contextlib
import copy
import hashlib
import os
import sqlite3
from array import array
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from ..corpora.io.cache_folder import cache_folder


class Tokens(NamedTuple):
    """What our tokenizers read of a `tokenizers.Encoding`."""

    ids: list[int]
    offsets: list[tuple[int, int]]
    word_ids: list[int]

    @classmethod
    def unpack(cls, packed: bytes) -> "Tokens":
        numbers = array("i", packed).tolist()
        return cls(numbers[0::4], list(zip(numbers[1::4], numbers[2::4], strict=True)), numbers[3::4])


def _pack(encoding: Any) -> bytes:
    tokens = zip(encoding.ids, encoding.offsets, encoding.word_ids, strict=True)
    return array("i", [number for token, span, word in tokens for number in (token, *span, word)]).tobytes()


class TokenCache:
    """Fills as texts are met, so a short run on a large corpus does not wait for all of it to be tokenized.

    Entries go by the text's digest, in one file for each tokenizer. A cache that is busy or broken is passed by.
    """

    def __init__(self, encode: Callable[[Sequence[str]], list[Any]], tokenizer_state: str) -> None:
        self.encode = encode
        self.path = cache_folder() / "records" / f"{hashlib.sha256(tokenizer_state.encode()).hexdigest()[:24]}.tokens"
        self._connections: dict[int, sqlite3.Connection] = {}  # a worker process must open its own

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_connections": {}}

    def _database(self) -> sqlite3.Connection:
        if os.getpid() not in self._connections:
            database = sqlite3.connect(self.path, timeout=0.05)
            database.execute("PRAGMA synchronous = OFF")
            database.execute("CREATE TABLE IF NOT EXISTS tokens (text BLOB PRIMARY KEY, packed BLOB) WITHOUT ROWID")
            self.path.touch()
            self._connections[os.getpid()] = database
        return self._connections[os.getpid()]

    def __call__(self, texts: Sequence[str]) -> list[Tokens]:
        keys = [hashlib.blake2b(text.encode(), digest_size=16).digest() for text in texts]
        known: dict[bytes, bytes] = {}
        with contextlib.suppress(sqlite3.Error, OSError):
            query = f"SELECT text, packed FROM tokens WHERE text IN ({','.join('?' * len(keys))})"
            known = dict(self._database().execute(query, keys))
        if missing := {key: text for key, text in zip(keys, texts, strict=True) if key not in known}:
            new = dict(zip(missing, map(_pack, self.encode(list(missing.values()))), strict=True))
            with contextlib.suppress(sqlite3.Error, OSError), self._database() as database:
                database.executemany("INSERT OR IGNORE INTO tokens VALUES (?, ?)", new.items())
            known |= new
        return [Tokens.unpack(known[key]) for key in keys]


def caching(tokenizer: Any, dialogues: Any) -> Any:
    """A copy of the tokenizer that uses the cache, for dialogues that lie in files. Others leave nothing on disk."""
    if not getattr(dialogues, "cache_files", None):
        return tokenizer
    cached = copy.copy(tokenizer)
    cached._text_encodings = TokenCache(tokenizer._text_encodings, tokenizer.backend_tokenizer.to_str())
    return cached
