"""A pipeline says how a prepared run is trained. This one searches, tunes and evaluates."""

from torch import nn

from lrgnn.config.schema import Config
from lrgnn.config.settings import FOLDS
from lrgnn.core.errors import UserError
from lrgnn.core.runtime import derive_seed
from lrgnn.data.splits import Fold, scorable_folds
from lrgnn.report.terminal import Display
from lrgnn.run.request import Request
from lrgnn.run.setup import Setup
from lrgnn.run.steps import Evaluate, Search, Step, Tune, save_fits
from lrgnn.train.store import Fit, shed_large_weights


class Pipeline:
    def refuse_early(self, request: Request, config: Config) -> None:
        """Refuse what can be judged before the data are read."""

    def steps(self, setup: Setup, request: Request, display: Display) -> list[Step]:
        config = setup.config
        search: list[Step] = [Search(setup, setup.strategy)] if setup.strategy else []
        tunes = config.tune.trials and setup.learner.distributions(config.tune)
        parts: dict[str, list[Step]] = {
            "search": search,
            "tune": [Tune(setup, config.worker)],
            "evaluate": [Evaluate(setup, config.fold)],
        }
        return parts.get(config.command, [*search, *[Tune(setup)] * bool(tunes), Evaluate(setup)])

    def clean_up(self, setup: Setup) -> None:
        shed_large_weights(setup.state)

    def refit(self, setup: Setup, saved: nn.Module) -> None:
        """Train the `saved` model's learner again on all labelled examples, and save it."""
        config, graphs, rows = setup.config, setup.graphs, setup.graphs.labelled
        fold = Fold(rows, scorable_folds(graphs, rows, FOLDS)[0].validation)
        how = graphs.fitted_on(rows), fold
        fits = [
            Fit(
                setup.state / "evaluate" / f"fold0-member{number}.json",
                setup.learner.member(number).for_refit(),
                *how,
                derive_seed(config.seed, "refit", number),
            )
            for number in range(config.train.ensemble)
        ]
        if any(result.validation is None for result in setup.executor.run(fits)):
            raise UserError("The training diverged, so there is no refitted model.")
        save_fits(config, fits)
