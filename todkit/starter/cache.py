"""Build the starter's checkpoint once, in todkit's cache. Finding it there imports no torch."""

import hashlib
import logging
from functools import cache
from pathlib import Path

from filelock import FileLock

from .. import __version__
from ..corpora.io.cache_folder import cache_folder

logger = logging.getLogger(__name__)

SHIPPED = Path(__file__).parent
CARD_FILE, CONFIG_FILE, DIFFERENCE_FILE = "README.md", "config.json", "difference.safetensors"


@cache
def _version(shipped: Path) -> str:
    """Return a name that changes with the shipped files, and with the code that a checkpoint carries."""
    contents = b"".join((shipped / name).read_bytes() for name in (CARD_FILE, CONFIG_FILE, DIFFERENCE_FILE))
    return f"{__version__}-{hashlib.sha256(contents).hexdigest()[:12]}"


def starter_path() -> str:
    """Return the folder of `todkit:starter` as an ordinary checkpoint, which `AutoModel.from_pretrained` opens.

    The first call downloads the backbone, all-MiniLM-L6-v2, and builds the folder in todkit's cache.

    Raises:
        UsageError: The backbone's weights are not those that the starter was trained from.
    """
    folder = cache_folder() / "models" / _version(SHIPPED) / "todkit-starter"
    if not (folder / CONFIG_FILE).is_file():  # a save writes this file last
        from .difference import unpack

        folder.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(folder.with_suffix(".lock")):
            if not (folder / CONFIG_FILE).is_file():
                logger.info("Building todkit:starter in %s. This happens once.", folder)
                unpack(SHIPPED, folder)
    return str(folder)
