"""Find a checkpoint's files, in a folder or on the Hub, and push them privately."""

import os
from collections.abc import Mapping
from pathlib import Path
from pkgutil import resolve_name

HUB_OPTIONS = ("cache_dir", "force_download", "local_files_only", "proxies", "revision", "subfolder", "token")
HubOptions = Mapping[str, object]
# What a checkpoint may hold beside the stock files.
INDEX_FILE, EXAMPLES_FILE, HASHES_FILE = "responses.index", "intent_examples.npz", "training_hashes.npz"
RULES_FILE = "entity_rules.json"
STARTER = "todkit:starter"


def hub_options_in(keywords: Mapping[str, object]) -> dict[str, object]:
    """Return the download options that are set among the keyword arguments of `from_pretrained`."""
    return {name: keywords[name] for name in HUB_OPTIONS if keywords.get(name) is not None}


def locate(name: str | os.PathLike[str]) -> str:
    """Return a model's name as the Hugging Face libraries take it. For the starter that is its folder."""
    # Resolved by name, so that checkpoints do not ship the code that builds it.
    return resolve_name("todkit.starter.cache:starter_path")() if name == STARTER else os.fspath(name)


def find_file(name: str | os.PathLike[str], file: str, hub: HubOptions) -> Path | None:
    """Return where a checkpoint's file lies on this machine, after any download, or None if there is no such file."""
    if os.path.isdir(name := locate(name)):
        path = Path(name, str(hub.get("subfolder") or ""), file)
        return path if path.is_file() else None
    from huggingface_hub import errors, hf_hub_download  # slow to import

    options = {key: value for key, value in hub.items() if key != "proxies"}
    try:
        return Path(hf_hub_download(name, file, **options))  # type: ignore[call-overload]
    except (
        errors.EntryNotFoundError,
        errors.RepositoryNotFoundError,
        errors.RevisionNotFoundError,
        errors.HFValidationError,
    ):
        return None


class PushesPrivately:
    """Mixin that makes a new repository private unless `private=False`, as a checkpoint holds training data."""

    def push_to_hub(self, repo_id: str, *, private: bool | None = None, **kwargs: object) -> str:
        return super().push_to_hub(repo_id, private=private is not False, **kwargs)  # type: ignore[misc]

    def save_pretrained(
        self, save_directory: str | os.PathLike[str], *args: object, **kwargs: object
    ) -> tuple[str, ...] | None:
        if kwargs.get("private") is None and kwargs.get("visibility") is None:
            kwargs["private"] = True  # only a push reads it
        return super().save_pretrained(save_directory, *args, **kwargs)  # type: ignore[misc]
