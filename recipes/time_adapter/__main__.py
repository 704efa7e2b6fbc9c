"""Fits the default model's time adapter, and puts it in place of the one that ships.

It learns from two thirds of msrvtt_more/, with the captions of MSR-VTT's annotators, and prints how
it does on the other third. `benchmarks.ablation` has other clips and wordings again.
"""

import torch
from safetensors.torch import save_file

from longwatch.llm import load_model
from longwatch.llm.smolvlm.time_adapter import WEIGHTS, TimeAdapter
from recipes.time_adapter import reader, stories

torch.manual_seed(0)
adapter, model = TimeAdapter(), load_model(exact=True)
reader.fit(adapter.reader, model)
stories.fit(adapter, model)
save_file({name: each.half().contiguous() for name, each in adapter.state_dict().items()}, WEIGHTS)
