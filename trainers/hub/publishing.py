"""Push loadable checkpoints with a model card, and leave the local ones whole if that fails."""

import logging
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from huggingface_hub import CommitInfo, HfApi
from huggingface_hub.errors import HTTPError

from ...configuration.endpoint import endpoint_files
from ...modeling_tod.response import INDEX_FILE
from ..lora import is_peft_wrapped
from .model_card import card_of, is_by_a_person

if TYPE_CHECKING:
    from ..dialogue_trainer import DialogueTrainer

logger = logging.getLogger(__name__)

# Files that only some models have, and that would mislead beside the weights of another.
_OF_ONE_MODEL = [INDEX_FILE, "adapter/adapter_config.json", "adapter/adapter_model.safetensors"]


@contextmanager
def reaching_hub(consequence: str) -> Iterator[None]:
    try:
        yield
    except HTTPError as error:
        raise OSError(
            f"The Hub refused or could not be reached: {error}. {consequence} Check the connection, hub_model_id and "
            "the sign-in (`hf auth login`)."
        ) from error


class Publisher:
    """`scores` holds the metrics of the present weights, by the prefix of their evaluation."""

    def __init__(self, trainer: "DialogueTrainer") -> None:
        self.trainer = trainer
        self.scores: dict[str, dict[str, float]] = {}
        self._pushes: list[Future[CommitInfo]] = []

    def write_card(self, stage: Path) -> None:
        """Write the card that is to replace the one beside `stage`. An adapter that is saved alone has PEFT's."""
        if not is_peft_wrapped(self.trainer.model) and not is_by_a_person(stage.parent / "README.md"):
            (stage / "README.md").write_text(card_of(self.trainer), encoding="utf-8")

    def write_endpoint(self) -> None:
        """Put what an Inference Endpoint needs in the output folder. An adapter alone cannot run there."""
        trainer, folder = self.trainer, Path(self.trainer.args.output_dir)
        if trainer.is_world_process_zero() and not is_peft_wrapped(trainer.model):
            with trainer.saver.staging(folder) as stage:
                for name, text in endpoint_files(folder).items():
                    (stage / name).write_text(text, encoding="utf-8")

    def push_checkpoint(self, checkpoint: Path) -> None:
        """Save the model in the output folder, and upload that while training goes on."""
        trainer, args = self.trainer, self.trainer.args
        is_busy = not args.hub_always_push and not all(push.done() for push in self._pushes)
        if not trainer.is_world_process_zero() or args.hub_strategy == "end" or is_busy:
            return
        self.wait()  # its files are about to be replaced
        trainer.callback_handler.on_push_begin(args, trainer.state, trainer.control)
        trainer.save_model(_internal_call=True)
        self.write_endpoint()
        uploads = [(args.output_dir, "")]
        if args.hub_strategy in ("checkpoint", "all_checkpoints"):
            uploads.append((checkpoint, "last-checkpoint" if args.hub_strategy == "checkpoint" else checkpoint.name))
        api = HfApi(token=args.hub_token)
        self._pushes = [
            api.upload_folder(
                repo_id=trainer.hub_model_id,
                folder_path=folder,
                path_in_repo=place,
                commit_message=f"Training in progress, step {trainer.state.global_step}",
                revision=args.hub_revision,
                ignore_patterns=["_*", "checkpoint-*"],
                delete_patterns=_OF_ONE_MODEL,
                run_as_future=True,
            )
            for folder, place in uploads
        ]

    def wait(self) -> None:
        while self._pushes:
            if error := self._pushes.pop().exception():
                logger.warning("A push during training failed. The local checkpoints are whole. %s", error)

    def delete_outdated(self, token: str | None, revision: str | None) -> None:
        """The stock upload only adds and replaces files."""
        args, repository = self.trainer.args, self.trainer.hub_model_id
        api, revision = HfApi(token=token or args.hub_token), revision or args.hub_revision
        absent = {name for name in _OF_ONE_MODEL if not Path(args.output_dir, name).exists()}
        if outdated := sorted(absent & set(api.list_repo_files(repository, revision=revision))):
            api.delete_files(repository, outdated, revision=revision, commit_message="Remove outdated files")
