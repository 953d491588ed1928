"""TOD-BERT's pre-training."""

import hashlib
import logging
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from copy import deepcopy
from typing import ClassVar

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import normalize
from transformers import PreTrainedModel, TrainerCallback, TrainerState

from ...dialogue import Json
from ...errors import UsageError
from ...evaluation.ranking import k_of_100
from ...modeling_tod.kernels.token_loss import IGNORE
from ..arguments import TodBertTrainingArguments
from ..data.anchors import Anchors
from ..data.examples import Batch, Dialogues, Evaluated, Predicted, is_stream, pad_tensors, warn_of_unknown_text
from ..data.loaders import EVALUATION_SEED
from ..data.pretraining_examples import Example, PreTrainingExamples
from ..dialogue_trainer import DialogueTrainer
from ..evaluating import map_over_processes
from ..lora import digest_of, plain_model
from ..parameter_groups import frozen
from ..ranking import count_pairs

logger = logging.getLogger(__name__)

_CLUSTERS_FILE = "negative_clusters.npy"


class TodBertPreTrainer(DialogueTrainer[PreTrainingExamples]):
    """Trains `TodBertForPreTraining` on raw dialogues with MLM and RCL.

    Each epoch draws a new cut and new masks for every dialogue. Evaluation reports the trained losses on fixed cuts
    and masks, and 1-of-100 and 3-of-100 over all answered turns, unmasked.

    Under the config's `anchor_weight` it also holds single utterances to the vectors that they had when the run began.
    These are the dialogues' own user turns, and `anchor_texts`: sentences on the subjects that should not be forgotten.
    """

    arguments_class = TodBertTrainingArguments
    ranking_loss = "rcl_loss"
    vector_options: ClassVar = {"return_vectors": True}
    _backbone: PreTrainedModel | None = None  # the encoder when the run began, for anchors

    def __init__(self, *args: object, anchor_texts: Sequence[str] = (), **options: object) -> None:
        self.anchor_texts = anchor_texts
        super().__init__(*args, **options)  # type: ignore[arg-type]

    @property
    def reads_lazily(self) -> bool:
        return True

    def check_model(self) -> None:
        if not hasattr(self.model, "set_word_prior") or not hasattr(self.processing_class, "dialogue_ids"):
            raise UsageError("TodBertPreTrainer needs a TodBertForPreTraining and a TodBertTokenizer.")
        if len(self.anchor_texts) and not self.model.config.anchor_weight:
            raise UsageError("Anchor texts have no effect while anchor_weight is 0. Raise that too.")
        if self.args.negative_sampling == "kmeans":
            if is_stream(self.train_dataset):
                raise UsageError("k-means clusters all responses, which a stream does not hold. Use random negatives.")
            self.add_callback(_Clustering(self))

    def build_examples(self, dialogues: Dialogues, training: bool) -> PreTrainingExamples:
        args, config, tokenizer = self.args, self.model.config, self.processing_class
        config.usr_token_id, config.sys_token_id = tokenizer.usr_token_id, tokenizer.sys_token_id
        tokenizer.max_dialogue_length = config.window
        seed, extra = (self.data_seed, args.extra_negatives) if training else (EVALUATION_SEED, 0)
        anchors = None
        if training and config.anchor_weight:
            anchors = Anchors(tokenizer, config.window, args.anchors_per_dialogue, self.anchor_texts)
        examples = PreTrainingExamples(dialogues, tokenizer, config, seed, args.mlm_probability, extra, anchors)
        if args.negative_sampling == "kmeans":
            examples.read_all()
        if examples.left_out:
            lack = "no assistant turn that answers a user turn" if config.rcl_weight else "no text"
            logger.warning("Left out %s of %d dialogues, which have %s.", examples.left_out, len(dialogues), lack)
        return examples

    def fit_model(self, examples: PreTrainingExamples) -> None:
        config = self.model.config
        warn_of_unknown_text(examples, self.processing_class)
        self._has_sampled_prior = False
        if self.model.has_new_head and config.mlm_weight:
            self._set_word_prior(examples)
        has_extra_negatives = len(examples.negatives.texts) > 1 if examples.negatives else examples.extra_negatives
        if not config.rcl_weight or has_extra_negatives:
            return
        if self.args.per_device_train_batch_size < 2 and not self.gathers_negatives:
            raise UsageError(
                "RCL ranks each response against the others in its batch, so a batch of one teaches nothing, even with "
                "gradient accumulation. Raise per_device_train_batch_size, add extra_negatives, or set rcl_weight to 0."
            )
        if len(examples) < 2:
            raise UsageError(
                "RCL needs at least two usable dialogues, and there is one. Add data, or set rcl_weight to 0."
            )

    def _set_word_prior(self, examples: PreTrainingExamples) -> None:
        counts = np.zeros(self.model.config.vocab_size)
        counts[: len(self.processing_class)] = examples.token_counts(self.processing_class, 2000)
        self.model.set_word_prior(torch.from_numpy(counts))
        self._has_sampled_prior = examples.is_sampled

    @contextmanager
    def during_training(self, resuming: bool) -> Iterator[Mapping[str, Json]]:
        encoder, examples = plain_model(self.model).base_model, self.train_examples
        if examples and self._has_sampled_prior and not examples.is_sampled:  # a resumed adapter needs its own prior
            self._set_word_prior(examples)
        settings = {}
        if self.model.config.anchor_weight:
            if self._backbone is None or not resuming:
                self._backbone = deepcopy(encoder).eval().requires_grad_(False)
            settings["the backbone's digest"] = digest_of([*self._backbone.state_dict().values()][-1])
        if examples and examples.anchors and examples.anchors.texts:
            digest = hashlib.sha256(repr(examples.anchors.texts).encode())
            settings["the anchor texts' digest"] = digest.hexdigest()[:12]
        with frozen(encoder, self.args.frozen_layers, embeddings=False):
            yield settings

    def training_step(self, model: nn.Module, inputs: Batch, num_items_in_batch: object = None) -> Tensor:
        if "anchor_input_ids" in inputs and self._backbone is not None:
            rows = self.on_device({name: each for name, each in inputs.items() if name.startswith("anchor_")})
            with torch.no_grad(), self.accelerator.autocast():
                vectors = self._backbone.embed(rows["anchor_input_ids"], layout=rows["anchor_layout"])
            inputs = inputs | {"anchor_vectors": vectors}
        return super().training_step(model, inputs, num_items_in_batch)

    def count_terms(self, batch: Batch) -> dict[str, int]:
        counts = {}
        if "labels" in batch:
            counts["mlm_loss"] = int((batch["labels"] != IGNORE).sum())
        if "response_input_ids" in batch:
            counts["rcl_loss"] = count_pairs(batch)
        if "anchor_input_ids" in batch:
            counts["anchor_loss"] = len(batch["anchor_input_ids"])
        return counts

    def job_metrics(
        self, examples: PreTrainingExamples, losses: dict[str, float], evaluated: Evaluated[Example]
    ) -> dict[str, float]:
        if not any(examples.replies()):
            return {}
        contexts, responses = self._pairs(examples)
        return k_of_100(contexts.numpy(), responses.numpy())

    def predictions(self, examples: PreTrainingExamples, evaluated: Evaluated[Example]) -> Predicted:
        """Return the vectors of all contexts and of their responses. Without any reply, each dialogue's vector."""
        if any(examples.replies()):
            contexts, responses = self._pairs(examples)
            return (contexts, responses), torch.arange(len(contexts))
        records = filter(examples.is_usable, examples.records())
        vectors = self.embed([self.processing_class.dialogue_ids(each, examples.window) for each in records])
        return vectors, torch.arange(len(vectors))

    def _pairs(self, examples: PreTrainingExamples) -> tuple[Tensor, Tensor]:
        windows = [window for record in examples.records() for window in examples.windows(record["messages"])]
        contexts = self._vectors([each.ids for each in windows], [each.turn_mask for each in windows])
        return contexts, self.embed([examples.response_ids(text) for text in examples.replies()])

    def embed(self, rows: list[list[int]]) -> Tensor:
        """Return a vector for each row of ids. Equal rows are encoded once."""
        distinct = {row: index for index, row in enumerate(dict.fromkeys(map(tuple, rows)))}
        return self._vectors(list(distinct))[[distinct[tuple(row)] for row in rows]]

    def _vectors(self, rows: Sequence[Sequence[int]], turn_masks: list[list[int]] | None = None) -> Tensor:
        """Return vectors whose dot products order pairs as the model's similarity does."""
        size, encoder = self.args.eval_batch_size, plain_model(self.model).base_model

        def embed(start: int) -> Tensor:
            tensors = [*pad_tensors(rows[start : start + size], self.processing_class.pad_token_id)]
            tensors += [pad_tensors(turn_masks[start : start + size], 0)[0]] if turn_masks else []
            return encoder.embed(*map(self.on_device, tensors)).float()

        vectors = torch.cat(map_over_processes(self, range(0, len(rows), size), "Embedding", embed))
        return normalize(vectors) if self.model.config.similarity == "cosine" else vectors


class _Clustering(TrainerCallback):
    """Clusters the responses when an epoch begins. In mid-epoch the weights have moved on, so checkpoints keep them."""

    def __init__(self, trainer: TodBertPreTrainer) -> None:
        self.trainer = trainer

    def on_epoch_begin(self, args: TodBertTrainingArguments, state: TrainerState, *_: object, **__: object) -> None:
        trainer, examples, last = self.trainer, self.trainer.train_examples, self.trainer.saver.last
        if examples and (pool := examples.negatives):
            if last and (last / _CLUSTERS_FILE).is_file() and (state.epoch or 0) % 1:
                pool.clusters = np.load(last / _CLUSTERS_FILE)
            else:
                vectors = trainer.embed([examples.response_ids(text) for text in pool.texts])
                pool.cluster(vectors.numpy(), args.kmeans_clusters, trainer.data_seed)
            trainer.saver.arrays[_CLUSTERS_FILE] = pool.clusters
