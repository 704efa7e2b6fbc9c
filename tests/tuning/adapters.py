"""Random adapters for the tiny model."""

import torch

from longwatch.llm import load_model
from longwatch.llm.smolvlm.adapter import Adapter, AdapterSettings


def adapted(base, folder, tokens="connector", positions="3d", size=0.05):
    torch.manual_seed(0)
    settings = AdapterSettings(base=str(base), tokens=tokens, positions=positions, rank=2)
    adapter = Adapter(settings, load_model(base).decoder.attention_shapes())
    for parameter in adapter.parameters():
        parameter.data += size * torch.randn_like(parameter)
    folder.mkdir(exist_ok=True)
    adapter.save(folder)
    return folder
