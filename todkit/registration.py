"""Importing this module tells the Auto classes and `pipeline` about every job."""

from inspect import getmodule

import transformers
from transformers.pipelines import PIPELINE_REGISTRY

from .jobs import JOBS

for job in JOBS.values():
    config, model = job.config(), job.model()
    transformers.AutoConfig.register(config.model_type, config, exist_ok=True)
    transformers.AutoTokenizer.register(config, job.tokenizer(), exist_ok=True)
    for auto_class, name in model.auto_classes.items():
        getattr(transformers, auto_class).register(config, getattr(getmodule(model), name), exist_ok=True)
    if job.task not in PIPELINE_REGISTRY.get_supported_tasks():  # two jobs may share a pipeline
        PIPELINE_REGISTRY.register_pipeline(job.task, job.pipeline(), pt_model=transformers.AutoModel, type="text")
