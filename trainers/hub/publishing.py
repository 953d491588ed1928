"""Push loadable checkpoints with a model card, and leave the local ones whole if that fails."""

import logging
import os
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from pathlib import Path

from huggingface_hub import CommitInfo, CommitOperationAdd, CommitOperationDelete, HfApi
from huggingface_hub.errors import HTTPError
from transformers.utils import SAFE_WEIGHTS_NAME

from ...configuration.hub import EXAMPLES_FILE, INDEX_FILE, RULES_FILE, HubOptions
from ...configuration.ownership import saved_files
from ...configuration.shipping import endpoint_files
from ...jobs import job_of
from ...modeling_tod.backbones.checkpoints import read_config
from ...modeling_tod.lora_difference import DIFFERENCE_FILE, pack_difference
from ..job_trainer import JobTrainer

logger = logging.getLogger(__name__)

# Files that only some models have, and that would mislead beside the weights of another.
_OPTIONAL_FILES = [
    INDEX_FILE,
    EXAMPLES_FILE,
    RULES_FILE,
    "adapter/adapter_config.json",
    "adapter/adapter_model.safetensors",
]


@contextmanager
def explain_hub_errors(consequence: str) -> Iterator[None]:
    try:
        yield
    except HTTPError as error:
        raise OSError(
            f"The Hub refused or could not be reached: {error}. {consequence} Check the connection, hub_model_id and "
            "the sign-in (`hf auth login`)."
        ) from error


class Publisher:
    def __init__(self, trainer: JobTrainer) -> None:
        self.trainer = trainer
        self._pushes: list[Future[CommitInfo]] = []

    def push_model(self, message: str | None, token: str | None, revision: str | None) -> Future[CommitInfo]:
        """Start to upload the saved model."""
        api = HfApi(token=token or self.trainer.args.hub_token)
        return api.run_as_future(self._upload_model, api, message, revision or self.trainer.args.hub_revision)

    def _upload_model(self, api: HfApi, message: str | None, revision: str | None) -> CommitInfo:
        """Commit the output folder's model, card and handler. The user's other files there are not uploaded."""
        trainer, folder = self.trainer, Path(self.trainer.args.output_dir)
        paths = [*(folder / name for name in saved_files(folder)), *folder.glob("README.md")]
        if "tensorboard" in trainer.args.report_to:  # the Hub plots these
            paths += folder.glob("runs/*/events.out.tfevents.*")
        files: dict[str, Path | bytes] = {path.relative_to(folder).as_posix(): path for path in paths}
        files |= endpoint_files(folder)
        optional = {*_OPTIONAL_FILES, DIFFERENCE_FILE}
        if difference := self._lora_difference(folder, {"token": api.token}):
            files = {name: each for name, each in files.items() if name != SAFE_WEIGHTS_NAME} | {
                DIFFERENCE_FILE: difference
            }
            optional.add(SAFE_WEIGHTS_NAME)
        outdated = set(api.list_repo_files(trainer.hub_model_id, revision=revision)) & optional - files.keys()
        operations = [CommitOperationDelete(name) for name in outdated]
        additions = [CommitOperationAdd(name, content) for name, content in files.items()]
        return api.create_commit(
            trainer.hub_model_id, [*operations, *additions], commit_message=message or "Upload model", revision=revision
        )

    def _lora_difference(self, folder: Path, hub: HubOptions) -> bytes | None:
        """Return what stands for the weights of a persona model that LoRA trained from a stock model on the Hub."""
        config, rank, file = self.trainer.model.config, self.trainer.args.lora_rank, folder / SAFE_WEIGHTS_NAME
        base = str(config.name_or_path)
        if not (rank and config.is_encoder_decoder and base and file.is_file()) or os.path.exists(base):
            return None
        if base == self.trainer.hub_model_id or job_of(read_config(base, (), **hub)):  # a push may replace its base
            return None
        difference = pack_difference(file, base, rank, hub)
        return difference if 2 * len(difference) < file.stat().st_size else None

    def push_checkpoint(self, checkpoint: Path) -> None:
        """Save the model in the output folder, and upload that while training goes on."""
        trainer, args = self.trainer, self.trainer.args
        is_busy = not args.hub_always_push and not all(push.done() for push in self._pushes)
        if not trainer.is_world_process_zero() or args.hub_strategy == "end" or is_busy:
            return
        self.wait()  # its files are about to be replaced
        trainer.callback_handler.on_push_begin(args, trainer.state, trainer.control)
        trainer.save_model(_internal_call=True)
        api, message = HfApi(token=args.hub_token), f"Training in progress, step {trainer.state.global_step}"
        self._pushes = [api.run_as_future(self._upload_model, api, message, args.hub_revision)]
        if args.hub_strategy in ("checkpoint", "all_checkpoints"):
            push = api.upload_folder(
                repo_id=trainer.hub_model_id,
                folder_path=checkpoint,
                path_in_repo="last-checkpoint" if args.hub_strategy == "checkpoint" else checkpoint.name,
                commit_message=message,
                revision=args.hub_revision,
                delete_patterns=_OPTIONAL_FILES,
                run_as_future=True,
            )
            self._pushes.append(push)

    def wait(self) -> None:
        while self._pushes:
            if error := self._pushes.pop().exception():
                logger.warning("A push during training failed. The local checkpoints are whole. %s", error)
