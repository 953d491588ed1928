"""Add to an ONNX export all that runs it elsewhere: todkit's code for answering, and that code's requirements."""

import shutil
import sys
from importlib import metadata
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from ..configuration import endpoint_handler
from ..errors import UsageError
from ..inference import backend

_PACKAGES = ("cli", "configuration", "corpora", "inference", "serving", "tokenization")
_ANSWERING = ("numpy", "onnxruntime", "tokenizers", "dateparser", "google-re2", "text2num")
_SERVING = ("cachetools", "fastapi", "httptools", "prometheus_client", "uvicorn")
_DOCKERFILE = """\
FROM python:{python}-slim
WORKDIR /app
COPY requirements.txt .
RUN pip install --no-cache-dir --requirement requirements.txt && useradd --uid 10001 app
COPY --chown=app . .
USER 10001
EXPOSE 8000
HEALTHCHECK CMD ["python", "-c", "import urllib.request as r; r.urlopen('http://127.0.0.1:8000/health', timeout=5)"]
# The server needs a secret, as in: docker run --env TODKIT_TOKEN --publish 8000:8000 IMAGE
ENTRYPOINT ["python", "-m", "todkit", "serve", ".", "--host", "0.0.0.0"]
"""


def _copy_code(folder: Path) -> None:
    roots = [Path(backend.__file__).parents[1], Path(endpoint_handler.__file__).parents[1]]  # in a checkout they differ
    files = [(roots[0], path) for path in roots[0].glob("*.py*") if path.is_file()]
    files += [(root, path) for root in roots for package in _PACKAGES for path in (root / package).rglob("*.py")]
    for root, path in files:
        (target := folder / "todkit" / path.relative_to(root)).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(path, target)


def _pinned(names: tuple[str, ...]) -> str:
    """List these packages and all that they need, in the versions that are installed."""
    pins, waiting, seen = dict[str, str](), [Requirement(name) for name in names], set[tuple[str, frozenset[str]]]()
    while waiting:
        wanted = waiting.pop()
        if (key := (canonicalize_name(wanted.name), frozenset(wanted.extras))) in seen:
            continue
        seen.add(key)
        try:
            installed = metadata.distribution(wanted.name)
        except metadata.PackageNotFoundError:
            raise UsageError(f'An app needs {wanted.name}. Run: pip install "todkit[onnx,serve]"') from None
        pins[key[0]] = installed.version.partition("+")[0]
        for each in map(Requirement, installed.requires or ()):
            if not each.marker or any(each.marker.evaluate({"extra": extra}) for extra in ("", *wanted.extras)):
                waiting.append(each)
    return "".join(f"{name}=={version}\n" for name, version in sorted(pins.items()))


def add_server(folder: Path) -> None:
    _copy_code(folder)
    (folder / "requirements.txt").write_text(_pinned(_ANSWERING + _SERVING), encoding="utf-8")
    python = f"{sys.version_info.major}.{sys.version_info.minor}"
    (folder / "Dockerfile").write_text(_DOCKERFILE.format(python=python), encoding="utf-8")


def add_endpoint_handler(folder: Path) -> None:
    """The requirements name no version, as an upgrade would break the libraries that start the container."""
    _copy_code(folder)
    (folder / "requirements.txt").write_text("".join(f"{name}\n" for name in _ANSWERING), encoding="utf-8")
    shutil.copyfile(endpoint_handler.__file__, folder / "handler.py")
