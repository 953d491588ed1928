"""The two files that a push adds to a checkpoint, so that a Hugging Face Inference Endpoint can run it."""

import inspect
import os
from pathlib import Path

import transformers
from huggingface_hub import CommitInfo

from .endpoint_handler import EndpointHandler


def endpoint_files(folder: Path) -> dict[str, str]:
    """Each file's text by its name, without those of which `folder` has a person's own."""
    handler = Path(inspect.getfile(EndpointHandler)).read_text(encoding="utf-8")
    mark, (major, minor, *_) = handler.splitlines()[0], transformers.__version__.split(".")
    requirements = f"{mark}\nnumpy>=2\ntorch>=2.8\ntransformers>={major}.{minor},<{int(major) + 1}\n"
    return {
        name: text
        for name, text in {"handler.py": handler, "requirements.txt": requirements}.items()
        if not (folder / name).exists() or (folder / name).read_bytes().startswith(mark.encode())
    }


class PushesEndpoint:
    """Mixin for whatever has the stock `push_to_hub`. A plain save adds nothing, as the names may be taken there."""

    def _upload_modified_files(
        self, working_dir: str | os.PathLike[str], *args: object, **kwargs: object
    ) -> CommitInfo:
        # `push_to_hub` and `save_pretrained(push_to_hub=True)` meet only here, with a scratch folder.
        folder = Path(working_dir)
        files = endpoint_files(folder) if (folder / "config.json").exists() else {}
        try:
            for name, text in files.items():
                (folder / name).write_text(text, encoding="utf-8")
            return super()._upload_modified_files(working_dir, *args, **kwargs)  # type: ignore[misc]
        finally:
            for name in files:
                (folder / name).unlink(missing_ok=True)
