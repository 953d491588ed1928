"""TOD-BERT's pre-training."""

import logging
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import torch
from torch.nn.functional import normalize

from ...errors import UsageError
from ...evaluation.ranking import k_of_100
from ...modeling_tod.kernels.token_loss import IGNORE
from ..arguments import TodBertTrainingArguments
from ..blending import blend, digest_of, weights_of
from ..data.pretraining_examples import PreTrainingExamples
from ..data.sampling import Batch, pad_rows, pad_with_mask
from ..data.streaming import is_stream
from ..dialogue_trainer import EVALUATION_SEED, Evaluated
from ..output_folder import step_of
from ..ranking import RankingTrainer
from ..token_cache import caching

logger = logging.getLogger(__name__)

_CLUSTERS_FILE = "negative_clusters.npy"


class TodBertPreTrainer(RankingTrainer):
    """Trains `TodBertForPreTraining` on raw dialogues with MLM and RCL.

    Each epoch draws a new cut and new masks for every dialogue. Evaluation reports the trained losses on fixed cuts
    and masks, and 1-of-100 and 3-of-100 over all answered turns, unmasked.
    """

    arguments_class = TodBertTrainingArguments
    ranking_loss = "rcl_loss"
    vector_options: ClassVar = {"return_vectors": True}
    train_examples: PreTrainingExamples
    _backbone: dict[str, torch.Tensor] | None = None  # the encoder's weights when the run began, for `backbone_share`

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        if self.train_examples is not None and self.model.has_new_head and self.model.config.mlm_weight:
            counts = np.zeros(self.model.config.vocab_size)
            counts[: len(self.processing_class)] = self.train_examples.token_counts(self.processing_class, 2000)
            self.model.set_word_prior(torch.from_numpy(counts))

    def train(self, resume_from_checkpoint: Any = None, *more: Any, **options: Any) -> Any:
        if not self.args.backbone_share or self.args.lora_rank:
            self._backbone = None
        elif self._backbone is None or not self.starting_point(resume_from_checkpoint):
            self._backbone = weights_of(self.model.bert)
        result = super().train(resume_from_checkpoint, *more, **options)
        if self._backbone:
            logger.info("Moving the encoder %g of the way back to its backbone.", self.args.backbone_share)
            blend(self.model.bert, self._backbone, self.args.backbone_share)
        return result

    def _run_settings(self, examples: Any) -> dict[str, Any]:
        began = {"the backbone's digest": digest_of([*self._backbone.values()][-1])} if self._backbone else {}
        return super()._run_settings(examples) | began

    def build_examples(self, dialogues: Any, training: bool) -> PreTrainingExamples:
        self._check_model_and_tokenizer()
        args, config = self.args, self.model.config
        seed, extra = (self.data_seed, args.extra_negatives) if training else (EVALUATION_SEED, 0)
        tokenizer = caching(self.processing_class, dialogues)
        examples = PreTrainingExamples(dialogues, tokenizer, config, seed, args.mlm_probability, extra)
        if training:
            self._check_negatives(examples)
        if unusable := len(dialogues) - len(examples):
            lack = "no assistant turn that answers a user turn" if config.rcl_weight else "no text"
            logger.warning("Left out %d of %d dialogues, which have %s.", unusable, len(dialogues), lack)
        return examples

    def _check_model_and_tokenizer(self) -> None:
        tokenizer, config = self.processing_class, self.model.config
        if not hasattr(self.model, "set_word_prior") or not hasattr(tokenizer, "dialogue_ids"):
            raise UsageError("TodBertPreTrainer needs a TodBertForPreTraining and a TodBertTokenizer.")
        self.check_vocabulary()
        config.usr_token_id, config.sys_token_id = tokenizer.usr_token_id, tokenizer.sys_token_id
        tokenizer.max_dialogue_length = config.window

    def _check_negatives(self, examples: PreTrainingExamples) -> None:
        if self.args.negative_sampling == "kmeans" and is_stream(self.train_dataset):
            raise UsageError("k-means clusters all responses, which a stream does not hold. Use random negatives.")
        if not self.model.config.rcl_weight or (examples.negatives and len(examples.negatives.texts) > 1):
            return
        if self.args.per_device_train_batch_size < 2 and not self._gathers:
            raise UsageError(
                "RCL ranks each response against the others in its batch, so a batch of one teaches nothing, even with "
                "gradient accumulation. Raise per_device_train_batch_size, add extra_negatives, or set rcl_weight to 0."
            )
        if len(examples) < 2:
            raise UsageError(
                "RCL needs at least two usable dialogues, and there is one. Add data, or set rcl_weight to 0."
            )

    def count_terms(self, batch: Batch) -> dict[str, int]:
        counts = {}
        if "labels" in batch:
            counts["mlm_loss"] = int((batch["labels"] != IGNORE).sum())
        if "response_input_ids" in batch:
            counts["rcl_loss"] = self.count_pairs(batch)
        return counts

    def job_metrics(
        self, examples: PreTrainingExamples, losses: dict[str, float], evaluated: Evaluated
    ) -> dict[str, float]:
        responses = [examples.response_ids(messages[-1]["content"]) for messages in examples.answered_prefixes()]
        if not responses:
            return {}
        if examples.turn_causal:
            windows = [window for record in examples.records() for window in examples.windows(record["messages"])]
            contexts = self._vectors([each.ids for each in windows], [each.turn_mask for each in windows])
        else:
            prefixes = (messages[:-1] for messages in examples.answered_prefixes())
            contexts = self._embed([self.processing_class.dialogue_ids(each, examples.window) for each in prefixes])
        return k_of_100(contexts, self._embed(responses))

    def _embed(self, rows: list[list[int]]) -> np.ndarray:
        """`_vectors`, with equal rows encoded once."""
        distinct = {row: index for index, row in enumerate(dict.fromkeys(map(tuple, rows)))}
        return self._vectors(list(distinct))[[distinct[tuple(row)] for row in rows]]

    @torch.no_grad()
    def _vectors(self, rows: list[Any], turn_masks: list[list[int]] | None = None) -> np.ndarray:
        """Vectors whose dot products order pairs as the model's similarity does."""
        self.model.eval()
        size = self.args.eval_batch_size

        def embed(start: int) -> torch.Tensor:
            batch = pad_with_mask(rows[start : start + size], self.processing_class.pad_token_id)
            marks = turn_masks and pad_rows(turn_masks[start : start + size], 0)
            return self.model.bert.embed(*self._prepare_input((*batch, marks))).float().cpu()

        vectors = torch.cat(self.shared_work(range(0, len(rows), size), "Embedding", embed))
        return (normalize(vectors) if self.model.config.similarity == "cosine" else vectors).numpy()

    @property
    def _clustered_pool(self) -> Any:
        return self.train_examples.negatives if self.args.negative_sampling == "kmeans" else None

    def _run_epoch(self, *args: Any, **options: Any) -> None:
        if pool := self._clustered_pool:
            resumed = options["resume_from_checkpoint"]
            saved = Path(resumed, _CLUSTERS_FILE) if resumed else None
            if saved and saved.is_file() and (self.state.epoch or 0) % 1:  # in mid-epoch the weights have moved on
                pool.clusters = np.load(saved)
            else:
                vectors = self._embed([self.train_examples.response_ids(text) for text in pool.texts])
                pool.cluster(vectors, self.args.kmeans_clusters, self.data_seed)
        super()._run_epoch(*args, **options)

    def _save(self, output_dir: str | None = None, state_dict: Any = None) -> None:
        super()._save(output_dir, state_dict)
        folder = Path(output_dir or self.args.output_dir)
        if step_of(folder) is not None and self._clustered_pool and self.args.should_save:
            np.save(folder / _CLUSTERS_FILE, self._clustered_pool.clusters)
