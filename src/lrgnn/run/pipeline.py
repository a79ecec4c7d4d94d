"""The stages of a run. A model whose file names a `pipeline` brings its own."""

from torch import nn

from lrgnn.config.schema import Config
from lrgnn.config.settings import FOLDS
from lrgnn.core.errors import UserError
from lrgnn.core.runtime import derive_seed
from lrgnn.core.specs import instantiate
from lrgnn.data.splits import Fold, scorable_folds
from lrgnn.run import stages
from lrgnn.run.monitor import Stage
from lrgnn.run.outputs import report_result, report_search
from lrgnn.run.prepared import Invocation, Run
from lrgnn.train.saved import Description
from lrgnn.train.store import Fit


class Pipeline:
    def check(self, config: Config, invocation: Invocation) -> None:
        """Refuse what can be refused before the data is read."""

    def plan(self, run: Run) -> dict[str, Stage]:
        return stages.plan(run)

    def search_tune_evaluate(self, run: Run) -> None:
        """The protocol says how many designs there are, and which splits test each."""
        designs = stages.search(run)
        report_search(run, designs)  # now, so that it can be seen while the folds train
        designs = stages.tune(run, designs)
        evaluation = stages.evaluate(run, designs)
        report_result(run, designs, evaluation)

    def refit(self, run: Run, saved: Description, network: nn.Module) -> None:
        """Train a tested model again on every labelled example, and save it."""
        rows, fits = run.graphs.labelled, []
        fold = Fold(rows, scorable_folds(run.graphs, rows, FOLDS)[0].validation)
        for number, learner in enumerate(run.learner.members):
            path = run.stage_folder("evaluate") / f"fold0-member{number}.json"
            if networks := learner.network_learner:
                learner = networks.for_refit()
            seed = derive_seed(run.config.seed, "refit", number)
            fits.append(Fit(path, learner, run.graphs.fitted_on(rows), fold, seed))
        if any(result.validation is None for result in run.executor.run(fits)):
            raise UserError("The training diverged, so there is no refitted model.")
        # No example is left to calibrate on, so the tested model's scaling is kept.
        stages.save_fits(run, fits, saved.schema.calibration)


def pipeline_of(config: Config) -> Pipeline:
    spec = config.model.definition.get("pipeline")
    return instantiate(spec) if spec else Pipeline()
