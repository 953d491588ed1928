"""In-batch negatives beyond one forward pass: from other processes, and from batches larger than memory."""

import math
from contextlib import AbstractContextManager
from typing import Any, ClassVar

import torch
from torch import Tensor

from ..modeling_tod.kernels.packing import equal_rows
from ..modeling_tod.losses.pretraining import rcl_loss, similarity_scores
from .data.sampling import Batch
from .dialogue_trainer import DialogueTrainer
from .processes import gather_uneven

_NO_TOKEN = -1


def _replaying_dropout(device: torch.device) -> AbstractContextManager[Any]:
    """Put the generators back afterwards, so that the same passes draw the same masks again."""
    if device.type == "cpu":
        return torch.random.fork_rng([])
    return torch.random.fork_rng([device], device_type=device.type)


def _vectors(outputs: list[Any]) -> list[Tensor]:
    return [torch.cat([each[name] for each in outputs]).float() for name in ("context_vectors", "response_vectors")]


class RankingTrainer(DialogueTrainer):
    """A Trainer one of whose losses ranks each context's response among all the responses of a batch.

    Under `mini_batch_size` it caches gradients (Gao et al. 2021, arXiv 2101.06983): a pass without a graph gives every
    vector, the loss gives the vectors' gradients, and a second pass carries them into the weights, part by part.
    """

    ranking_loss: ClassVar[str]
    # The model's arguments that make it return the vectors in place of that loss.
    vector_options: ClassVar[dict[str, Any]]

    @property
    def _gathers(self) -> bool:
        return self.args.gather_across_devices and self.args.world_size > 1

    def count_pairs(self, batch: Batch) -> int:
        """The number of contexts, or 0 for a lone one with no negatives."""
        pairs = int(batch["turn_mask"].sum()) if "turn_mask" in batch else len(batch["input_ids"])
        return pairs if len(batch["response_input_ids"]) > 1 else 0

    def count_training_terms(self, batch: Batch) -> dict[str, int]:
        counts = self.count_terms(batch)
        if self._gathers and self.ranking_loss in counts:  # a lone context has the other processes' negatives
            counts[self.ranking_loss] = max(counts[self.ranking_loss], 1)
        return counts

    def loss_shares(self, model: Any, batch: Batch, totals: dict[str, float]) -> dict[str, Tensor]:
        count = math.ceil(len(batch["input_ids"]) / (self.args.mini_batch_size or len(batch["input_ids"])))
        if count > 1 or (self._gathers and self.args.mini_batch_size):  # processes must meet in the same order
            return self._cached_shares(model, batch, totals, count)
        if not self._gathers or "response_input_ids" not in batch:
            return super().loss_shares(model, batch, totals)
        outputs = model(**batch, **self.vector_options)
        ranking = self._ranking_share(_vectors([outputs]), batch, totals)
        return self._other_shares(outputs, batch, totals) | {self.ranking_loss: ranking}

    def _other_shares(self, outputs: Any, batch: Batch, totals: dict[str, float]) -> dict[str, Tensor]:
        counts = {name: count for name, count in self.count_terms(batch).items() if name != self.ranking_loss}
        return self.shares_of(outputs, counts, totals)

    def _ranking_share(self, vectors: list[Tensor], batch: Batch, totals: dict[str, float]) -> Tensor:
        (contexts, responses), config = vectors, self.model.config
        ids = batch["response_input_ids"].where(batch["response_attention_mask"].bool(), _NO_TOKEN)
        pairs: float = self.count_pairs(batch)
        if self._gathers:
            contexts, responses, ids = self._join_processes(contexts, responses, ids)
            pairs = len(contexts) / self.args.world_size
        scores = similarity_scores(contexts, responses, config.similarity, config.temperature)
        loss = rcl_loss(scores, config.symmetric_loss, equal_rows(ids, None) if config.mask_equal_responses else None)
        return loss * (pairs and pairs / totals[self.ranking_loss])

    def _join_processes(self, contexts: Tensor, responses: Tensor, ids: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The batch of all processes: their contexts, and their true responses followed by their extra negatives.

        Each process computes the whole loss, and so the whole gradient of its own vectors, also where they serve as
        another's negatives. That is multiplied by the number of processes, as their gradients are then averaged.
        """

        def with_own_gradient(own: Tensor) -> list[Tensor]:
            parts = gather_uneven(self.accelerator, own)
            parts[self.args.process_index] = own.detach() + self.args.world_size * (own - own.detach())
            return parts

        def true_first(parts: list[Tensor]) -> Tensor:
            halves = [each.tensor_split([len(asked)]) for each, asked in zip(parts, every_context, strict=True)]
            return torch.cat([true for true, _ in halves] + [extra for _, extra in halves])

        every_context = with_own_gradient(contexts)
        every_response, every_id = with_own_gradient(responses), gather_uneven(self.accelerator, ids, _NO_TOKEN)
        return torch.cat(every_context), true_first(every_response), true_first(every_id)

    def _cached_shares(self, model: Any, batch: Batch, totals: dict[str, float], count: int) -> dict[str, Tensor]:
        """Run the backward pass of all parts but the last, which the result carries, so that processes sync once."""
        pieces = {name: tensor.tensor_split(count) for name, tensor in batch.items()}
        parts = [{name: each[number] for name, each in pieces.items()} for number in range(count)]
        done: dict[str, Tensor] = {}
        gradients: list[Any] = []
        if "response_input_ids" in batch:
            with torch.no_grad(), _replaying_dropout(self.args.device):
                first = [model(**part, **self.vector_options) for part in parts]
            vectors = [each.requires_grad_() for each in _vectors(first)]
            ranking = self._ranking_share(vectors, batch, totals)
            done[self.ranking_loss] = ranking.detach()
            of_contexts, of_responses = torch.autograd.grad(ranking, vectors)
            gradients = [
                of_contexts.split([len(each.context_vectors) for each in first]),
                of_responses.split([len(each.response_vectors) for each in first]),
            ]

        def shares(number: int) -> dict[str, Tensor]:
            outputs = model(**parts[number], **self.vector_options)
            own = self._other_shares(outputs, parts[number], totals)
            if gradients:  # a term whose value is 0, and whose gradient is the cached one
                pairs = zip(_vectors([outputs]), gradients, strict=True)
                carrier = torch.stack([(each * cached[number]).sum() for each, cached in pairs]).sum()
                own[self.ranking_loss] = carrier - carrier.detach()
            return {name: share + done.get(name, 0) for name, share in own.items()}

        for number in range(count - 1):
            with self.accelerator.no_sync(model):
                so_far = shares(number)
                self.accelerator.backward(self.weighted_sum(so_far))
            done = {name: share.detach() for name, share in so_far.items()}
        return shares(count - 1)
