# Each job's recipes. All but `fast` also get the default of every config field that another sets or takes from its
# backbone, spelt out so that it holds for a backbone that another recipe trained.
# On a GPU, a batch grows through `batch_size_range`. YAML reads 2e-4 as text, so write 2.0e-4.

pretrain:
  paper: &paper
    backbone: google-bert/bert-base-uncased
    arguments: {early_stopping_patience: 3}
  fast:
    backbone: &minilm sentence-transformers/all-MiniLM-L6-v2
    config:
      mlm_weight: 0.3
      rcl_weight: 1.0
      anchor_weight: 30.0
      <<: &ranking
        turn_causal: true
        follow_backbone: true
        similarity: cosine
        temperature: 0.05
        symmetric_loss: true
        mask_equal_responses: true
        max_context_length: 512
        hidden_dropout_prob: 0.0
        attention_probs_dropout_prob: 0.0
    arguments: {learning_rate: 4.0e-4, warmup_steps: 0.03, mlm_probability: 0.1, frozen_layers: 2, batch_size_range: [10, 160]}

# For a job that has no section of its own.
task:
  paper: *paper
  fast:
    backbone: *minilm
    config: &task
      turn_causal: true
      follow_backbone: true
      temperature: 0.05
      max_context_length: 512
      hidden_dropout_prob: 0.0
      attention_probs_dropout_prob: 0.0
    arguments: &tuning
      learning_rate: 2.0e-4
      head_learning_rate: 1.0e-3
      freeze_embeddings: true
      warmup_steps: 0.05
      batch_size_range: [8, 32]

intent:
  paper: *paper
  fast:
    backbone: *minilm
    config:
      <<: [*task, &prototypes {head: prototypes, refuse_gibberish: true, nearest_examples: 32, correct_typos: true, read_refusals: true}]
    arguments:
      <<: *tuning
      learning_rate: 1.0e-4
      num_train_epochs: 3
      min_multi_intent_steps: 400
      typo_probability: 0.5
      learn_from_label_names: true
      batch_size_range: [32, 256]

entities:
  paper: *paper
  fast:
    backbone: &starter todkit:starter
    config: {<<: *task, hidden_dropout_prob: 0.1, dense_layers: null, value_features: true, min_span_probability: 0.5}  # this head reads tokens, and no pooled vector
    arguments: {<<: *tuning, head_learning_rate: 3.0e-3, num_train_epochs: 5, min_steps: 300, swap_probability: 0.3, invent_probability: 0.3, typo_probability: 0.3, batch_size_range: [16, 128]}

dst:
  paper: *paper
  fast:
    backbone: *starter
    config: {<<: *task, head: tracker, hidden_dropout_prob: 0.1, dense_layers: null}  # as above
    arguments: {<<: *tuning, num_train_epochs: 4, frozen_layers: 2, batch_size_range: [2, 32]}

acts:
  paper: *paper
  fast: &acts
    backbone: *starter
    config: {<<: *task, next_acts: false}
    arguments: {<<: *tuning, head_learning_rate: 3.0e-2, num_train_epochs: 3, frozen_layers: 2, batch_size_range: [2, 32]}

next-acts:
  paper: {<<: *paper, config: {next_acts: true}}
  fast: {<<: *acts, config: {<<: *task, next_acts: true}}

response:
  paper: *paper
  fast:
    backbone: *starter
    config: *ranking
    arguments: {<<: *tuning, muon_factor: 5.0, num_train_epochs: 1, frozen_layers: 2, batch_size_range: [12, 96]}

all:
  paper: *paper
  fast:
    backbone: *minilm
    config:
      <<: *task
      similarity: cosine
      symmetric_loss: true
      mask_equal_responses: true
      hidden_dropout_prob: 0.1
      head_defaults: {intent: *prototypes, entities: {value_features: true, min_span_probability: 0.5}, dst: {head: tracker}}
      head_weights: {acts: 10.0}
    arguments:
      <<: *tuning
      head_learning_rates: {entities: 3.0e-3, acts: 3.0e-2}
      num_train_epochs: 4
      min_steps: 300
      learn_from_label_names: true
      swap_probability: 0.3
      invent_probability: 0.3
      typo_probability: 0.3
      tune_act_thresholds: true
      batch_size_range: [4, 32]

persona:
  paper:
    backbone: &gpt2 distilbert/distilgpt2
    generation: {num_beams: 3, no_repeat_ngram_size: 3, min_new_tokens: 1}
  fast:
    backbone: HuggingFaceTB/SmolLM2-135M-Instruct
    config:
      routing: joint
      predictor: match
      persona_gain: 5.0
      alpha_power: 1.5
      persona_layer_share: 0.5
      label_alpha_share: 0.5
      lm_weight: 0.0
      predictor_weight: 0.5
      fixed_alpha: null
      attribute_embeddings: true
      resid_pdrop: 0.0
      embd_pdrop: 0.0
      attn_pdrop: 0.0
      fact_encoder: *minilm
    arguments: &replying {learning_rate: 2.0e-4, warmup_steps: 0.03, batch_size_range: [1, 8]}
    machine: {frozen_layer_share: 0.6}
    generation: &greedy {num_beams: 1, no_repeat_ngram_size: 3, min_new_tokens: 1}
  routed:
    backbone: *gpt2
    config: {layerwise_memory: true, route_gates: true, merge_divisor: 1.0, label_alpha_share: 0.5, resid_pdrop: 0.0, embd_pdrop: 0.0, attn_pdrop: 0.0}
    arguments: {<<: *replying}
    generation: *greedy

lm:
  paper: {backbone: *gpt2}
  fast:
    backbone: *gpt2
    arguments: {learning_rate: 1.0e-4, warmup_steps: 0.03, batch_size_range: [4, 32]}

lm-from-scratch:
  paper: {backbone: null}
  fast:
    backbone: null
    config: {n_layer: 4, n_embd: 256, n_head: 4}
    arguments: {learning_rate: 1.0e-3, warmup_steps: 0.03, batch_size_range: [8, 32]}
