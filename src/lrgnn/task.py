"""What is being predicted: its loss and its metric."""

from dataclasses import dataclass

from torch import Tensor
from torch.nn import functional


@dataclass(frozen=True)
class Classification:
    classes: tuple[str, ...]
    metric = "accuracy"

    @property
    def outputs(self) -> int:
        return len(self.classes)

    def loss(self, logits: Tensor, targets: Tensor) -> Tensor:
        return functional.cross_entropy(logits, targets)

    def score(self, logits: Tensor, targets: Tensor) -> float:
        """The metric, as a fraction; higher is better."""
        return int((logits.argmax(dim=1) == targets).sum()) / len(targets)
