"""Make a new Hub repository private by default, as a checkpoint holds parts of its training data."""

import os


class PushesPrivately:
    """Mixin for whatever has the stock `push_to_hub`. A repository that exists keeps its visibility."""

    def push_to_hub(self, repo_id: str, *, private: bool | None = None, **kwargs: object) -> str:
        """As the stock method, but a new repository is private unless `private=False`."""
        return super().push_to_hub(repo_id, private=private is not False, **kwargs)  # type: ignore[misc]

    def save_pretrained(
        self, save_directory: str | os.PathLike[str], *args: object, **kwargs: object
    ) -> tuple[str, ...] | None:
        """As the stock method, but `push_to_hub=True` makes a new repository private unless `private=False`."""
        if kwargs.get("private") is None and kwargs.get("visibility") is None:
            kwargs["private"] = True  # only a push reads it
        return super().save_pretrained(save_directory, *args, **kwargs)  # type: ignore[misc]
