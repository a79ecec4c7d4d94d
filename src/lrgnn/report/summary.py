"""What a run found, in the few lines that the terminal shows. The report has the rest."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from lrgnn.core.errors import counted
from lrgnn.core.specs import targets_in
from lrgnn.core.trust import Trust
from lrgnn.report import text
from lrgnn.train.architectures import from_description

Result = Mapping[str, Any]


def summary(result: Result, folder: Path, trusted: frozenset[str], in_full: bool) -> list[str]:
    """`in_full` adds a line for each node of the network."""
    nodes = _nodes(result, trusted) if in_full else []
    network = [_headline(result, bool(nodes)), *nodes]
    network += text.decided(result) + text.contest(result)
    if (agreement := result["rank_correlation"]) is not None:
        network.append(f"Rank correlation of the supernet with training anew: {agreement:.2f}")
    remarks = text.trustworthiness(result) + text.early_ends(result) if "test" in result else []
    remarks += [f"Caution: {caution}" for caution in text.cautions(result)]
    ending = f"Took {text.duration(result['seconds']['total'])}. Open {folder / 'report.html'}"
    return ["", *text.learned_nothing(result), *network, "", *_scores(result), *remarks, "", ending]


def _headline(result: Result, nodes_follow: bool) -> str:
    if board := result.get("leaderboard"):
        kept = (f"{row['learner']} {row['weight']:.0%}" for row in board if row["weight"])
        return f"Ensemble: {', '.join(kept)}"
    depth, designs = result["architecture"]["depth"], result["outer_folds"]
    colon = ":" if nodes_follow else "."
    if not result["candidates"] or result["adopted"]:
        return f"Trained {result['method']}, of depth {depth}{colon}"
    if not designs:
        return f"Found a network of depth {depth}{colon}"
    part = "half of the folds" if result["protocol"] == "crossfit" else "fold"
    depths = text.listed([str(each["architecture"]["depth"]) for each in designs])
    first = " The first network is:" if nodes_follow else ""
    return f"Searched once for each {part}, and found depths {depths}.{first}"


def _nodes(result: Result, trusted: frozenset[str]) -> list[str]:
    if "decisions" not in (architecture := result["architecture"]):
        return []
    # Putting it in words imports no op. An outside variant would be imported.
    ops = frozenset(targets_in(architecture.get("classes")))
    space, choices = from_description(architecture, "The result", Trust(typed=ops | trusted))
    return [f"  {line}" for line in space.in_words(choices)]


def _scores(result: Result) -> list[str]:
    metric, unit = result["metric"], text.unit(result["metric"])
    if "test" not in result:
        score = text.shown(result["candidates"][0]["validation"], metric)
        return [f"Validation {metric} after a short training: {score}{unit}"]
    score = text.mean_and_deviation(result["test"], metric) + unit
    rows = [(f"Test {metric}", score, _how_tested(result))]
    if members := [member["mean"] for member in result.get("members", [])]:
        alone = text.mean_and_range(members, metric)
        rows.append(("Each alone", alone, f"the {len(members)} networks of that ensemble"))
    if control := result.get("control"):
        score = text.mean_and_deviation(control["test"], metric) + unit
        rows.append(("Control", score, f"{control['name']}, a hand-made network"))
        rows.append(
            ("Difference", text.signed(control["difference"], metric), text.outcome(result))
        )
    names, scores = (max(len(row[column]) for row in rows) for column in (0, 1))
    return [f"{name:{names}}  {score:{scores}}  {words}" for name, score, words in rows]


def _how_tested(result: Result) -> str:
    protocol, count = result["protocol"], len(result["test"]["folds"])
    parts = [f"over {counted(count, text.repetition(protocol))}"] if count > 1 else []
    if protocol == "holdout" and (found := result.get("assessment")):
        parts.append(f"on {counted(found['examples'], 'example')}")
        if found["interval"]:
            parts.append(f"with a 95% interval of {text.span(found['interval'], result['metric'])}")
    clean = "no test label took part in any choice"
    caveat = text.PROTOCOL_NOTES[protocol] if protocol == "paper" else clean
    return "; ".join(filter(None, [" ".join(parts), caveat]))
