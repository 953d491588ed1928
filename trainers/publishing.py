"""Push loadable checkpoints with a model card, and leave the local ones whole if that fails."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from huggingface_hub.errors import HTTPError

from ..modeling_tod.response import INDEX_FILE
from .checkpointing import CheckpointingTrainer
from .model_card import CardFacts, write_card

logger = logging.getLogger(__name__)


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
            return super().push_to_hub(*args, **options)

    def _push_from_checkpoint(self, checkpoint_folder: str) -> None:
        if not self.is_world_process_zero() or self.args.hub_strategy == "end":
            return
        if self.push_in_progress is None or self.push_in_progress.is_done() or self.args.hub_always_push:
            self._finish_current_push()  # its files are about to be replaced
            # The stock method copies the config and weights, but not the code that they name.
            self.model.ship_code(self.args.output_dir)
            Path(self.args.output_dir, INDEX_FILE).unlink(missing_ok=True)  # other weights built it
            self.create_model_card()
            super()._push_from_checkpoint(checkpoint_folder)

    def _finish_current_push(self) -> None:
        super()._finish_current_push()
        if pushed := getattr(self, "push_in_progress", None):
            self.push_in_progress = None
            for error in filter(None, (job.exception() for job in pushed.jobs)):
                logger.warning("A push during training failed. The local checkpoints are whole. %s", error)
