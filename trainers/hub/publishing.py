"""Push loadable checkpoints with a model card, and leave the local ones whole if that fails."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from huggingface_hub import HfApi
from huggingface_hub.errors import HTTPError

from ...modeling_tod.response import INDEX_FILE
from ..checkpointing import CheckpointingTrainer
from .model_card import CardFacts, write_card

logger = logging.getLogger(__name__)

_FAILED_PUSH = "A push during training failed. The local checkpoints are whole. %s"
# Files that only some models have, and that would mislead beside the weights of another.
_OF_ONE_MODEL = (INDEX_FILE, "adapter/adapter_config.json", "adapter/adapter_model.safetensors")


def is_peft_wrapped(model: Any) -> bool:
    return hasattr(model, "get_base_model")


@contextmanager
def _reaching_hub(consequence: str) -> Iterator[None]:
    try:
        yield
    except HTTPError as error:
        raise OSError(
            f"The Hub refused or could not be reached: {error}. {consequence} Check the connection, hub_model_id and "
            "the sign-in (`hf auth login`)."
        ) from error


class PublishingTrainer(CheckpointingTrainer):
    """`card_details` holds defaults for the arguments of `create_model_card`."""

    def __init__(self, *args: Any, **options: Any) -> None:
        self.card_details: dict[str, Any] = {}
        self._scores: dict[str, dict[str, float]] = {}  # of the present weights, by the prefix of their evaluation
        with _reaching_hub("Nothing was trained."):
            super().__init__(*args, **options)

    def data_summary(self) -> str:
        """How much the model was trained on, in a few words."""
        raise NotImplementedError

    def create_model_card(
        self,
        language: str | None = None,
        license: str | None = None,
        tags: str | list[str] | None = None,
        model_name: str | None = None,
        finetuned_from: str | None = None,
        tasks: str | list[str] | None = None,
        dataset_tags: str | list[str] | None = None,
        dataset: str | list[str] | None = None,
        dataset_args: str | list[str] | None = None,
        recipe: str | None = None,
    ) -> None:
        """Write README.md into the output folder, unless it holds one that a person wrote.

        The arguments are the stock ones. `dataset` names the data in words, and `dataset_tags` by its ids on the Hub.
        The licence defaults to `hub_license`, else to the base model's.
        """
        if not self.is_world_process_zero():
            return
        if is_peft_wrapped(self.model):  # only an adapter is saved, which the stock card describes
            stock = language, license, tags, model_name, finetuned_from, tasks, dataset_tags, dataset, dataset_args
            super().create_model_card(*stock)
            return
        given = {
            "language": language,
            "license": license or self.args.hub_license,
            "tags": tags,
            "model_name": model_name,
            "finetuned_from": finetuned_from,
            "dataset_tags": dataset_tags,
            "dataset": dataset,
            "recipe": recipe,
        }
        details: dict[str, Any] = self.card_details | {name: value for name, value in given.items() if value}
        repository = self.hub_model_id or self.args.hub_model_id or Path(self.args.output_dir).absolute().name
        facts = CardFacts(repository, self.model.config, self.args, self.state, self.data_summary(), self._scores)
        write_card(Path(self.args.output_dir), facts, **details)

    def push_to_hub(self, *args: Any, **options: Any) -> Any:
        """Save, then upload the weights, tokenizer, code and card. The card reports the dev set's metrics."""
        if self.hub_model_id is None:  # the stock method asks the Hub for a repository before it saves
            self.save_model(_internal_call=True)
        if not self._scores and self.eval_dataset is not None:
            self.evaluate()
        with _reaching_hub(f"The model is whole in {self.args.output_dir}."):
            pushed = super().push_to_hub(*args, **options)
            self._delete_outdated(options.get("token"), options.get("revision"))
            return pushed

    def _delete_outdated(self, token: str | None = None, revision: str | None = None) -> None:
        """An upload only adds and replaces files."""
        if not self.is_world_process_zero():
            return
        api, revision = HfApi(token=token or self.args.hub_token), revision or self.args.hub_revision
        absent = {name for name in _OF_ONE_MODEL if not Path(self.args.output_dir, name).exists()}
        if outdated := sorted(absent & set(api.list_repo_files(self.hub_model_id, revision=revision))):
            api.delete_files(self.hub_model_id, outdated, revision=revision, commit_message="Remove outdated files")

    def _push_from_checkpoint(self, checkpoint_folder: str) -> None:
        if not self.is_world_process_zero() or self.args.hub_strategy == "end":
            return
        if self.push_in_progress is None or self.push_in_progress.is_done() or self.args.hub_always_push:
            self._finish_current_push()  # its files are about to be replaced
            # The stock method copies the config and weights, but not the code that they name.
            self.model.ship_code(self.args.output_dir)
            Path(self.args.output_dir, INDEX_FILE).unlink(missing_ok=True)  # other weights built it
            self.create_model_card()
            try:
                self._delete_outdated()
            except HTTPError as error:
                logger.warning(_FAILED_PUSH, error)
                return
            super()._push_from_checkpoint(checkpoint_folder)

    def _finish_current_push(self) -> None:
        super()._finish_current_push()
        if pushed := getattr(self, "push_in_progress", None):
            self.push_in_progress = None
            for error in filter(None, (job.exception() for job in pushed.jobs)):
                logger.warning(_FAILED_PUSH, error)
