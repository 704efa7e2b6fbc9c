"""Score a model on questions about videos, and measure what each part of the method buys."""

from longwatch.evaluation.ablation import ablate
from longwatch.evaluation.comparison import Ablation
from longwatch.evaluation.qa import evaluate_qa
from longwatch.evaluation.scores import Scores

__all__ = ["Ablation", "Scores", "ablate", "evaluate_qa"]
