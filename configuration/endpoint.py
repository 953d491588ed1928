"""The two files that a push adds to a checkpoint, so that a Hugging Face Inference Endpoint can run it."""

import inspect
import os
from pathlib import Path

import transformers
from huggingface_hub import CommitInfo

from .endpoint_handler import EndpointHandler
from .hub import PushesPrivately
from .ownership import CODE_MARK


def _default_files() -> dict[str, bytes]:
    handler = Path(inspect.getfile(EndpointHandler)).read_text(encoding="utf-8").removeprefix(CODE_MARK)
    mark, (major, minor, *_) = handler.splitlines()[0], transformers.__version__.split(".")
    requirements = f"{mark}\nnumpy>=2\ntorch>=2.8\ntransformers>={major}.{minor},<{int(major) + 1}\n"
    return {"handler.py": handler.encode(), "requirements.txt": requirements.encode()}


def endpoint_files(folder: Path) -> dict[str, bytes]:
    """Return each file's content by its name. Those in `folder` count only if they are a person's own handler."""
    files = _default_files()
    found = {name: (folder / name).read_bytes() for name in files if (folder / name).is_file()}
    own = {name: data for name, data in found.items() if not data.startswith(files[name].splitlines()[0])}
    return files | own if b"EndpointHandler" in own.get("handler.py", b"") else files


class PushesEndpoint(PushesPrivately):
    """Mixin for whatever has the stock `push_to_hub`. A plain save adds nothing, as the names may be taken there."""

    def _upload_modified_files(
        self, working_dir: str | os.PathLike[str], *args: object, **kwargs: object
    ) -> CommitInfo:
        # `push_to_hub` and `save_pretrained(push_to_hub=True)` meet only here, with a scratch folder.
        folder = Path(working_dir)
        files = endpoint_files(folder) if (folder / "config.json").exists() else {}
        try:
            for name, data in files.items():
                (folder / name).write_bytes(data)
            return super()._upload_modified_files(working_dir, *args, **kwargs)  # type: ignore[misc]
        finally:
            for name in files:
                (folder / name).unlink(missing_ok=True)
