"""Vision-language models behind one small interface. Torch is imported only to load one."""

from longwatch.llm.interface import Footage, Model, Session, TimedImage, Turn
from longwatch.llm.loading import DEFAULT_MODEL, load_model
from longwatch.llm.options import ModelOptions

__all__ = [
    "DEFAULT_MODEL", "Footage", "Model", "ModelOptions", "Session", "TimedImage", "Turn",
    "load_model",
]  # fmt: skip
