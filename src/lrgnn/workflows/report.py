"""Gather the runs under a folder into one report."""

from pathlib import Path

from lrgnn.errors import UserError
from lrgnn.files import RESULT, RUN_RECORD, SWEEP_RECORD, read_json, write_json
from lrgnn.reporting.comparison import Run, compare
from lrgnn.reporting.sweep_files import write_sweep_files
from lrgnn.reporting.terminal import Display
from lrgnn.workflows.sweep import Sweep

_OURS = ".report.json"  # marks a folder whose report files may be replaced


def report(source: Path, out: Path) -> None:
    if not source.is_dir():
        raise UserError(f"There is no folder {source}.")
    if (out / RUN_RECORD).exists():
        raise UserError(
            f"{out} is one run, and has its own report.html. "
            "Give the folder above it, or another out=."
        )
    refuse_foreign_report(out)
    runs, problems = _gather(source)
    if not runs and not problems:
        raise UserError(f"There are no runs under {source}.")
    tables = compare(runs)
    write_json(out / _OURS, {})
    write_sweep_files(out, source.resolve().name, tables, problems)
    Display().show_comparison(tables, problems, out / "report.html")


def refuse_foreign_report(out: Path) -> None:
    if (out / _OURS).exists() or (out / RUN_RECORD).exists():
        return
    for file in (out / f"report.{ending}" for ending in ("html", "md", "tex", "csv")):
        if file.exists():
            raise UserError(f"{file} was not written by lrgnn. Move it, or choose another out=.")


def _gather(source: Path) -> tuple[list[Run], dict[str, str]]:
    """The runs with a test score, and why each other has none."""
    problems: dict[str, str] = {}
    explained = set()
    for record in sorted(source.rglob(SWEEP_RECORD)):
        sweep = Sweep(record.parent)
        place = "" if sweep.folder == source else f"{sweep.folder.relative_to(source)}: "
        for name, problem in sweep.problems().items():
            problems[place + name] = problem
            explained.add(sweep.job_folder(name))

    finished = {path.parent for path in source.rglob(RESULT)}
    started = {path.parents[1] for path in source.rglob(RUN_RECORD.as_posix())}
    runs = []
    # A result stays true even if a later attempt in its folder was refused.
    for folder in sorted(finished | (started - explained)):
        name = folder.relative_to(source).as_posix()
        if folder not in finished:
            problems[name] = "unfinished"
            continue
        try:
            result = read_json(folder / RESULT)
            if "test" in result:
                runs.append(Run.from_result(name, folder, result))
            else:
                problems[name] = "no test score"
        except UserError as error:
            problems[name] = f"unreadable: {error}"
        except (KeyError, TypeError) as error:
            problems[name] = f"unreadable: {RESULT} is not a result of lrgnn ({error})"
    return runs, problems
