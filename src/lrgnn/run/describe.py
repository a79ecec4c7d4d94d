"""A dataset's row of the paper's Table 1. Nothing is trained."""

from pathlib import Path

from lrgnn.config.schema import Config
from lrgnn.core.errors import UserError
from lrgnn.core.files import RESULT, RUN_RECORD, write_json
from lrgnn.core.ownership import Outputs
from lrgnn.core.parallel import limited_to
from lrgnn.data.datasets import load_dataset
from lrgnn.data.description import describe_reading
from lrgnn.data.diameters import diameters
from lrgnn.report.tables import dataset_table
from lrgnn.report.terminal import Display


def describe(config: Config, job: str | None) -> None:
    out = Path(config.out)
    if (out / RUN_RECORD).exists():
        raise UserError(f"{out} holds a run. Choose another out=.")
    outputs = Outputs.of("describe", out, config.overwrite)
    outputs.check(RESULT)
    with limited_to(config.cores):
        graphs = load_dataset(config.dataset)
    result = {"dataset": graphs.summary(), "diameter": float(diameters(graphs).mean())}
    with outputs.staged() as folder:
        write_json(folder / RESULT, result)
    display = Display(job)
    display.say(*describe_reading(graphs))
    for note in graphs.notes:
        display.say(f"Note: {note}.")
    if job is None:  # A sweep shows one table at its end.
        display.show_table(dataset_table([result]))
