"""Where todkit keeps what it downloads and converts."""

import os
from pathlib import Path


def cache_folder() -> Path:
    """`$TODKIT_CACHE`, else `$HF_HOME/todkit`, else `~/.cache/huggingface/todkit`. It may not exist yet."""
    if chosen := os.environ.get("TODKIT_CACHE"):
        return Path(chosen).expanduser()
    return Path(os.environ.get("HF_HOME") or "~/.cache/huggingface").expanduser() / "todkit"
