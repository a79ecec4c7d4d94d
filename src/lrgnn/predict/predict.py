"""command=predict: one row out for each example in, a chunk at a time."""

from pathlib import Path

from lrgnn.config.schema import Config
from lrgnn.core.errors import UserError
from lrgnn.core.runtime import Compute
from lrgnn.core.words import counted
from lrgnn.predict.inputs import predict_path, would_replace
from lrgnn.predict.predictor import Predictor
from lrgnn.report.predictions import PROBLEM, UNSEEN, joined_header, write_predictions
from lrgnn.report.terminal import Display


def predict(config: Config) -> None:
    checkpoint, source, output = (
        Path(str(path)).expanduser() for path in (config.checkpoint, config.input, config.output)
    )
    if output.suffix.lower() not in (".csv", ".tsv") or output.is_dir():
        raise UserError(f"output={output} must name a .csv or .tsv file.")
    if would_replace(source, output):
        raise UserError("output= is the input. Choose another file.")
    predictor = Predictor(checkpoint, config.device, config.trusted, config.cores)
    predictor.coverage = config.coverage
    header, chunks, notes = predict_path(predictor, source, config.dataset.column)
    if "coverage" in config.typed and not any(name.endswith("_low") for name in predictor.columns):
        notes.append("coverage= is ignored: this model gives no intervals")
    with Compute().applied():  # One thread, since workers that read the input have the others.
        counts = write_predictions(output, joined_header(header, predictor.columns), chunks)
    lines = [f"Note: {note}." for note in notes] + [
        f"Wrote {counted(counts['rows'], 'row')} to {output}."
    ]
    if counts["failed"]:
        lines.append(f"No prediction for {counts['failed']:,}; the column {PROBLEM} says why.")
    if counts["unseen"]:
        lines.append(f"Inputs unseen in training occur in {counts['unseen']:,}; see {UNSEEN}.")
    Display().say(*lines)
