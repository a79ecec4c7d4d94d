"""Gather the runs under a folder into one report."""

from pathlib import Path

from lrgnn.config.schema import Config
from lrgnn.core.errors import UserError
from lrgnn.core.files import RESULT, RUN_RECORD, SWEEP_RECORD, read_json, write_json
from lrgnn.report.comparison import Entry
from lrgnn.report.sweep_files import CHARTS, Gathered, write_sweep_files
from lrgnn.report.terminal import Display
from lrgnn.report.text import substitution
from lrgnn.run.sweep import Sweep

_OURS = ".report.json"  # marks a folder whose report files may be replaced


def report_on_input(config: Config) -> None:
    report(Path(str(config.input)).expanduser(), Path(config.out), config.reference)


def report(source: Path, out: Path, reference: str | None = None) -> None:
    if not source.is_dir():
        raise UserError(f"There is no folder {source}.")
    if (out / RUN_RECORD).exists():
        raise UserError(
            f"{out} is one run, and has its own report.html. "
            "Give the folder above it, or another out=."
        )
    refuse_foreign_report(out)
    gathered = _gather(source)
    if gathered == Gathered():
        raise UserError(f"There are no runs under {source}.")
    write_json(out / _OURS, {})
    display = Display()
    for table in write_sweep_files(out, source.resolve().name, gathered, reference):
        display.show_table(table)
    problems = [f"{name}: {problem}" for name, problem in gathered.problems.items()]
    display.say(*problems, f"Report: {out / 'report.html'}")


def refuse_foreign_report(out: Path) -> None:
    if (out / _OURS).exists() or (out / RUN_RECORD).exists():
        return
    texts = (out / f"report.{ending}" for ending in ("html", "md", "tex", "csv"))
    for file in *texts, out / "alpha.html", *out.glob(CHARTS):
        if file.exists():
            raise UserError(f"{file} was not written by lrgnn. Move it, or choose another out=.")


def _gather(source: Path) -> Gathered:
    gathered = Gathered()
    problems, explained = gathered.problems, set()
    for record in sorted(source.rglob(SWEEP_RECORD)):
        sweep = Sweep(record.parent)
        place = "" if sweep.folder == source else f"{sweep.folder.relative_to(source)}: "
        for name, problem in sweep.problems().items():
            problems[place + name] = problem
            explained.add(sweep.job_folder(name))

    finished = {path.parent for path in source.rglob(RESULT)}
    started = {path.parents[1] for path in source.rglob(RUN_RECORD.as_posix())}
    # A result stays true even if a later attempt in its folder was refused.
    for folder in sorted(finished | (started - explained)):
        name = folder.relative_to(source).as_posix()
        if folder not in finished:
            problems[name] = "unfinished"
            continue
        try:
            result = read_json(folder / RESULT)
            if "diameter" in result:
                gathered.datasets.append(result)
            elif "test" in result:
                gathered.runs.append(Entry.from_result(name, folder, result))
            elif "range" in result:
                problems[name] = f"command=range: depth {result['range']['depth']} suffices"
            else:
                problems[name] = "refit, with no test score" if "refit" in result else "search only"
            if (folder / "alpha.csv").exists():
                gathered.searches[name] = folder
            if (drawing := folder / "architecture.png").exists():
                origin = f" ({substitution(result)})" * bool(substitution(result))
                gathered.drawings[f"{result['dataset']['name']}: {name}{origin}"] = drawing
        except UserError as error:
            problems[name] = f"unreadable: {error}"
        except (KeyError, TypeError) as error:
            problems[name] = f"unreadable: {RESULT} is not a result of lrgnn ({error})"
    return gathered
