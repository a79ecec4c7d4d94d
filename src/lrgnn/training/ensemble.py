"""Several fits of one split, from different seeds, scored as one model."""

from collections.abc import Sequence
from dataclasses import replace

import torch

from lrgnn.models.saved import load_tensors
from lrgnn.nn.ensemble import mean_logits
from lrgnn.training.fit import Fit, FitResult


def combine(fits: Sequence[Fit], results: Sequence[FitResult]) -> FitResult:
    """The scores of the members' mean logits, with the first member's curve."""
    first = fits[0]
    if len(fits) == 1:
        return results[0]
    saved = [load_tensors(fit.logits) for fit in fits]
    validation, test = (
        first.graphs.schema.task.score(
            mean_logits(logits[part] for logits in saved),
            torch.from_numpy(first.graphs.targets[indices]),
        )
        for part, indices in (("validation", first.fold.validation), ("test", first.test))
    )
    return replace(
        results[0],
        validation=validation,
        test=test,
        parameters=sum(result.parameters for result in results),
        member_diverged=any(result.validation is None for result in results),
        members=[result.test or 0.0 for result in results],
    )
