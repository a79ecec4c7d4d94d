"""Words and numbers as every report shows them, and the templates that hold them."""

import base64
import inspect
import re
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from itertools import groupby
from operator import itemgetter
from statistics import fmean
from typing import Any

import jinja2

from lrgnn.core.errors import counted
from lrgnn.core.metrics import SHARES
from lrgnn.core.space import kind_of
from lrgnn.nas.history import all_failed

PROTOCOL_NOTES = {
    "crossfit": "each half of the folds tests a design that was chosen on the other half",
    "paper": "optimistic: test graphs take part in any search and tuning",
    "nested": "no fold's test labels took part in any of its choices",
    "holdout": "one split, whose test labels took part in no choice",
}

_FORMULA = re.compile(r"\s*[=+@-]")
_NUMBER = re.compile(r"\s*[+-][\d.,]*(\d[eE][+-]?\d+)?\s*")


def unit(metric: str) -> str:
    return "%" if metric in SHARES else ""


def shown(score: float | None, metric: str) -> str:
    if score is None:
        return ""
    return f"{100 * score:.2f}" if unit(metric) else f"{score:.4g}"


def mean_and_deviation(scores: Mapping[str, Any], metric: str) -> str:
    if len(scores["folds"]) == 1:  # One split has no deviation.
        return shown(scores["mean"], metric)
    return f"{shown(scores['mean'], metric)} ± {shown(scores['std'], metric)}"


def mean_and_range(scores: Sequence[float], metric: str) -> str:
    mean, lowest, highest = (shown(summary(scores), metric) for summary in (fmean, min, max))
    return f"{mean} ({lowest} to {highest})"


def assessment(result: Mapping[str, Any]) -> list[str]:
    """What stands beside a test score."""
    if not (found := result.get("assessment")):
        old = "Folds tested by an earlier lrgnn kept no predictions, so there is no interval."
        return [old] if "assessment" in result else []
    metric, tested = result["metric"], counted(found["examples"], "test example")
    if found.get("groups", found["examples"]) < found["examples"]:
        tested += f" in {counted(found['groups'], 'group')}"
    interval = "too few groups or hits for an interval"
    if found["interval"]:
        interval = f"95% interval {span(found['interval'], metric)}{unit(metric)}"
    second = (f"{name} {shown(each, name)}{unit(name)}" for name, each in found["metrics"].items())
    guess = f" A constant guess scores {shown(found['constant'], metric)}{unit(metric)}."
    lines = [f"On {tested}: {interval}.{'' if found['constant'] is None else guess}"]
    lines.append(f"Also: {', '.join(second)}.")
    if sure := result.get("calibration"):
        lines.append(
            f"On the test set its predictions claim {sure['confidence']:.1%} and are right "
            f"{sure['right']:.1%} of the time; the expected calibration error is "
            f"{sure['error']:.1%}."
        )
    return lines


def span(ends: Sequence[float], metric: str) -> str:
    return " to ".join(shown(each, metric) for each in ends)


def signed(gap: float, metric: str) -> str:
    return ("+" if gap >= 0 else "") + shown(gap, metric)


def verdict(result: Mapping[str, Any]) -> list[str]:
    """How the tested network did against the control."""
    if not (control := result.get("control")):
        return []
    metric = result["metric"]
    return [
        f"The control, {control['name']}, scores {mean_and_deviation(control['test'], metric)}"
        f"{unit(metric)}. The difference is {signed(control['difference'], metric)}: "
        f"{outcome(result)}."
    ]


def outcome(result: Mapping[str, Any]) -> str:
    control = result["control"]
    if not control["interval"]:
        return "undecided, since there are too few test groups for an interval"
    interval = f"95% interval {span(control['interval'], result['metric'])}"
    if control["verdict"] in ("win", "loss"):
        return f"{interval}, so a {control['verdict']} for the {tested_network(result)}"
    return f"{interval}, so undecided: neither is clearly better"  # Format 4 stored a tie.


def tested_network(result: Mapping[str, Any]) -> str:
    if made := substitution(result):
        return made
    return "found network" if result["candidates"] else "given network"


def learned_nothing(result: Mapping[str, Any]) -> list[str]:
    """What a reader must know first, if all the supernets of some search failed."""
    designs = groupby(result.get("supernets", []), itemgetter("design"))
    failed = [all_failed(list(supernets)) for _, supernets in designs]
    if not any(failed):
        return []
    subject = "The search"
    if not all(failed):
        subject = f"In {sum(failed)} of its {len(failed)} designs, the search"
    return [
        f"{subject} learned nothing: no supernet clearly beat a constant guess on the validation "
        "examples. The architecture is no better than a random draw, and its alpha means nothing."
    ]


def agreement(result: Mapping[str, Any]) -> list[str]:
    if not (found := result.get("agreement")):
        return []
    same, count = len(found["same"]), len(found["same"]) + len(found["differing"])
    depths = ", ".join(str(each["architecture"]["depth"]) for each in result["outer_folds"])
    return [f"The designs have depths {depths}, and agree on {same} of {count} shared decisions."]


def contest(result: Mapping[str, Any]) -> list[str]:
    """The hand-made networks that were candidates too."""
    if not (incumbents := result.get("incumbents")):
        return []
    metric, adopted = result["metric"], result["adopted"]
    scores = {"found": result["candidates"][0]["validation"]} | incumbents
    listed = ", ".join(f"{name} {shown(s, metric) or 'diverged'}" for name, s in scores.items())
    ending = f" The hand-made {adopted} takes the found network's place." if adopted else ""
    return [f"Validation {metric} after the same short training: {listed}.{ending}"]


def substitution(result: Mapping[str, Any]) -> str:
    """The hand-made networks that were tested in the place of found ones, if any."""
    choices = result.get("outer_folds") or [result]
    if not (names := [each["adopted"] for each in choices if each.get("adopted")]):
        return ""
    share = f" in {len(names)} of {len(choices)} folds" if len(choices) > 1 else ""
    return f"hand-made {' or '.join(dict.fromkeys(names))}{share}"


def trustworthiness(result: Mapping[str, Any]) -> list[str]:
    """Of a portfolio: what its networks added, and how its intervals or probabilities held."""
    if "leaderboard" not in result:
        return []
    metric, without = result["metric"], result["without_networks"]
    lines = [
        f"Cross-validated {metric} of the ensemble: {shown(result['validation']['mean'], metric)}"
    ]
    lines[0] += "." if without is None else f"; without the networks, {shown(without, metric)}."
    if left := [row for row in result["leaderboard"] if row["validation"] is None]:
        named = (f"{row['learner']} ({row.get('status', 'unfinished')})" for row in left)
        lines.append(f"Left out: {', '.join(named)}.")
    if not_begun := result.get("not_begun"):
        lines.append(f"Not begun, for lack of time: {', '.join(not_begun)}.")
    if (held := result["coverage"]) and held["test"] is not None:
        share = f"{held['wanted']:.0%} intervals hold {held['test']:.1%} of the test values"
        far = held.get("withheld", 0)
        lines.append(
            f"The {share}" + (f"; {far:.1%} were too far away for one" if far > 0 else "") + "."
        )
    return lines


def decided(result: Mapping[str, Any]) -> list[str]:
    """Which kinds of decision another search seed would make alike."""
    certainty = result.get("certainty")
    if not certainty or learned_nothing(result) or result.get("adopted"):
        return []
    kinds = dict.fromkeys(map(kind_of, certainty["all"]))
    names = {kind: f"the {kind}" + ("" if kind == "readout" else "s") for kind in kinds}
    doubtful = [names.pop(kind, f"the {kind}s") for kind in certainty.get("toss_ups", ())]
    if len({each["seed"] for each in result["candidates"]}) > 1:
        yes, no, verb = "The search seeds agree on", "The search seeds do not agree on", "on"
    else:
        yes, no, verb = "One search seed is sure of", "The search is not sure of", "of"
    if not names:
        return [f"{no} {listed(doubtful, 'or')}."] if doubtful else []
    but = f", but not {verb} {listed(doubtful, 'or')}" if doubtful else ""
    return [f"{yes} {listed(list(names.values()))}{but}."]


def listed(words: Sequence[str], last: str = "and") -> str:
    return f" {last} ".join(filter(None, [", ".join(words[:-1]), words[-1]]))


def early_ends(result: Mapping[str, Any]) -> list[str]:
    """Which tested networks did not train for all their epochs."""
    lines, stops = [], result.get("stopped_after", [])
    if diverged := result["diverged_folds"]:
        lines.append(f"Folds {', '.join(map(str, diverged))} diverged and stopped early.")
    if epochs := sorted(filter(None, stops)):
        span = " to ".join(dict.fromkeys(f"{each:.4g}" for each in (epochs[0], epochs[-1])))
        where = f" in {len(epochs)} of {len(stops)} {repetition(result['protocol'])}s"
        lines.append(f"Training ended early{where if len(stops) > 1 else ''}, after {span} epochs.")
    return lines


def cautions(result: Mapping[str, Any]) -> list[str]:
    designs = [each["architecture"] for each in result.get("outer_folds") or [result]]
    flat = sum(each["depth"] == 0 and "decisions" in each for each in designs)
    which = f"The network of {flat} of the {len(designs)} designs" if designs[1:] else "The network"
    found = {
        "The score is at chance: it is not clearly better than a constant guess.": (
            result.get("assessment") or {}
        ).get("at_chance"),
        f"This is not the score of the found network, but of the {substitution(result)}.": (
            substitution(result)
        ),
        f"{which} passes no messages: it has depth 0.": flat,
        "The network began from a checkpoint. The test score holds only if that never learned "
        "from these test examples.": result.get("pretrained") and not result.get("test_is_unseen"),
        "budget=smoke only shows that the command works; its scores mean nothing.": result["budget"]
        == "smoke",
    }
    return [caution for caution, applies in found.items() if applies]


def repetition(protocol: str) -> str:
    """What the scores of one run differ in."""
    return "seed" if protocol == "holdout" else "fold"


def duration(seconds: float) -> str:
    if seconds < 100:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.1f} min" if seconds < 6000 else f"{seconds / 3600:.1f} h"


def size(dataset: Mapping[str, Any]) -> str:
    counts = {part: dataset[f"{part}s"] for part in ("graph", "node", "edge")}
    if dataset["inputs"] == "text":
        counts = {"text": dataset["graphs"], "token": dataset["nodes"]}
    whole, *parts = (counted(count, part) for part, count in counts.items())
    return f"{whole} with {listed(parts)}"


def short(value: object) -> str:
    return f"{value:.3g}" if isinstance(value, float) else str(value)


def embedded(png: bytes) -> str:
    """As the source of an image in a page."""
    return f"data:image/png;base64,{base64.b64encode(png).decode()}"


def spreadsheet(value: object) -> object:
    """An apostrophe keeps a spreadsheet from running text as a formula. Numbers are safe."""
    risky = isinstance(value, str) and _FORMULA.match(value) and not _NUMBER.fullmatch(value)
    return f"'{value}" if risky else value


def render(template: str, filters: Sequence[Callable[..., str]] = (), **values: Any) -> str:
    _environment().filters |= {each.__name__: each for each in filters}
    return _environment().get_template(template).render(protocol_notes=PROTOCOL_NOTES, **values)


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("lrgnn.report"),
        autoescape=jinja2.select_autoescape(["html"]),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    # Every public function of this module is a filter.
    public = {name: each for name, each in globals().items() if name[0] != "_"}
    environment.filters |= {name: each for name, each in public.items() if inspect.isfunction(each)}
    return environment
