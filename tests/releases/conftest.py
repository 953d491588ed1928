import contextlib
import json
import tarfile
from pathlib import Path

import pytest


@pytest.fixture(scope="module")
def pinned(request, tmp_path_factory):
    """The answers of the test module's `RELEASE`. That release's files are in the working directory."""
    folder = Path(__file__).with_name(request.module.RELEASE)
    with contextlib.chdir(tmp_path_factory.mktemp("release")):
        with tarfile.open(folder / "files.tar.xz") as archive:
            archive.extractall(filter="data")
        yield json.loads((folder / "answers.json").read_text())
