"""One split's members against the clock: the cheap learners, then the search, then networks."""

import math
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from statistics import fmean

from lrgnn.applied.auto.bagging import Bagging
from lrgnn.applied.learners.portfolio import Member
from lrgnn.applied.learners.ridge import KernelRidge
from lrgnn.applied.learners.tabular import by_missing_values
from lrgnn.applied.learners.trees import BoostedTrees, ExtraTrees
from lrgnn.config.schema import Config
from lrgnn.core.errors import OutOfTimeError, UserError
from lrgnn.core.files import read_json, write_json
from lrgnn.core.pace import paced
from lrgnn.core.runtime import device_slots
from lrgnn.core.space import Architecture
from lrgnn.core.specs import names_in
from lrgnn.data.batching import batch_size
from lrgnn.nas.history import SearchResult, load_search
from lrgnn.nas.problem import SearchProblem
from lrgnn.report.text import shown
from lrgnn.run.prepared import Run
from lrgnn.run.stages import search_once
from lrgnn.train.executor import Executor

_DESCRIPTORS, _SEARCH = 0.35, 0.1  # the shares of the time left that they may take
_FEWEST_EPOCHS, _USEFUL_EPOCHS = 8, 40
_MARGIN, _GRACE = 0.85, 10  # the latter in seconds
_WORTH_WORKERS = 1_500  # rows, for the first learner
_MEASURES, _COLUMNS = 150, 3_000  # about so many descriptors, and counts
_LARGE = 8_000  # training rows, of which the small kernels see half


@dataclass(frozen=True)
class Costs:
    bagging: Bagging

    def in_order(self, members: list[Member]) -> tuple[list[Member], list[Member]]:
        """The cheap learners that go before the networks, and those that go after them.

        On a large table the quickest go first, so that a short limit still has several kinds. A
        kernel on a small sample adds next to nothing beside a larger one, so it goes last.
        """
        if len(self.bagging.folds[0].train) <= _LARGE:
            return members, []
        learners = {each.name: self.bagging.portfolio.learner_of(each) for each in members}
        supports = {n: k.support for n, k in learners.items() if isinstance(k, KernelRidge)}
        small = {name for name in supports if supports[name] < max(supports.values())}
        early = sorted((each for each in members if each.name not in small), key=self.of_learner)
        return early, [each for each in members if each.name in small]

    def at_least(self, member: Member, begun: Sequence[Member]) -> float:
        """Its guess, lowered as far as any finished learner has beaten its own."""
        ratios = [
            result.seconds / guess
            for each in begun
            if each.kind != "network" and (guess := self.of_learner(each))
            if (result := self.bagging.fits(each)[0].finished())
        ]
        return self.of_learner(member) * min([1, *ratios])

    def of_learner(self, member: Member) -> float:
        graphs, train = self.bagging.graphs, self.bagging.folds[0].train
        learner, rows, task = self.bagging.portfolio.learner_of(member), len(train), graphs.task
        targets = task.outputs - (task.kind == "classification" and task.outputs == 2)
        # With missing values, each target is a problem of its own.
        problems = len(by_missing_values(graphs.targets[train].reshape(rows, -1).astype(float)))
        if isinstance(learner, BoostedTrees):
            return 7e-9 * learner.rounds * targets * rows * (self._nonzero_counts + _MEASURES)
        if isinstance(learner, ExtraTrees):
            kept = min(rows, learner.support)
            return 7e-8 * learner.trees * problems * kept * learner.share * _COLUMNS
        if isinstance(learner, KernelRidge):
            kept = min(rows, learner.support)
            compared = kept + len(graphs) - rows
            return 7e-10 * self._nonzero_counts * compared * kept + 1e-11 * problems * kept**3
        return 1e-7 * rows**2  # the assignment kernel

    def of_epoch(self, config: Config) -> float:
        """Of a network: for each op, the arithmetic on its nodes and the overhead of its steps."""
        graphs, rows = self.bagging.graphs, self.bagging.folds[0].train
        arithmetic = 3e-6 * graphs.sizes[rows].sum() * (config.train.hidden / 64) ** 1.5
        steps = len(rows) / batch_size(config.train, graphs, rows)
        return config.ops * (arithmetic + 3e-3 * steps)

    @cached_property
    def _nonzero_counts(self) -> float:
        """In a row, on average."""
        rows = self.bagging.rows
        counts = self.bagging.counts(rows[:: 1 + len(rows) // 1000])
        return float(counts.count_nonzero() / len(counts))


@dataclass(frozen=True)
class Scheduler:
    run: Run
    bagging: Bagging
    selection: int
    not_begun: list[str] = field(default_factory=list)  # for lack of time

    def members(self) -> list[Member]:
        """All that any attempt has begun."""
        path = self.bagging.folder / "members.json"
        saved = read_json(path)["members"] if path.exists() else []
        self.run.config.trusted.check(names_in(saved), str(path))
        return [Member(**each) for each in saved]

    def say(self, line: str) -> None:
        place = f"fold {self.selection}, " if len(self.run.splits) > 1 else ""
        seconds = time.time() - self.run.invocation.started
        self.run.monitor.display.say(f"{seconds:5.0f} s  {place}{line}")

    def start(self, deadline: float) -> None:
        """Without the first learner there would be no model, so it always has a few seconds."""
        if all(self.bagging.out_of_fold(each) is None for each in self.members()):
            executor = self.run.executor
            cores = executor.cores if len(self.bagging.rows) > _WORTH_WORKERS else 1
            first, end = next(self._cheap(math.inf)), max(deadline, time.time() + _GRACE)
            with suppress(OutOfTimeError), paced(end, end - time.time()):
                self._try(first, end, cores)
            if self.bagging.status(first) == "unfinished":
                raise UserError(
                    f"time_limit={self.run.config.time_limit:g} is too short for {first.name} on "
                    "this data. Give a longer one; with the same out= it goes on from here."
                )

    def go_on(self, end: float) -> None:
        early, late = self._costs.in_order(list(self._cheap(end)))
        for member in early:
            self._try_if_it_fits(member, end)
        self._try_networks(end)
        for member in late:
            self._try_if_it_fits(member, end)

    @cached_property
    def _costs(self) -> Costs:
        return Costs(self.bagging)

    def _try_if_it_fits(self, member: Member, end: float) -> None:
        waiting = sum(fit.finished() is None for fit in self.bagging.fits(member))
        waves = math.ceil(waiting / self.run.executor.cores)
        seconds = _MARGIN * waves * self._costs.at_least(member, self.members())
        if waiting and seconds > end - time.time():
            self._pass_over(member.name)
        else:
            self._try_further(member, end)

    def _pass_over(self, name: str) -> None:
        self.not_begun.append(name)
        self.say(f"{name}: not begun, for lack of time")

    def _try_networks(self, end: float) -> None:
        begun = [each for each in self.members() if each.kind == "network"]
        for member in begun:
            self._try_further(member, end)
        most = self.bagging.portfolio.networks
        epochs, search = self._affordable(end, self._guessed_cost), self.found()
        if len(begun) < most and epochs >= self._fewest:
            with self._dispensable("the search", end):
                search = self._search(end)
        for number in range(len(begun), most):
            if (network := self._next_network(number, search, end)) is None:
                if number == 0:
                    self._pass_over("networks")
                break
            self._try_further(network, end)

    def _try_further(self, member: Member, end: float) -> None:
        with self._dispensable(member.name, end):
            self._try(member, end)

    @contextmanager
    def _dispensable(self, name: str, end: float) -> Iterator[None]:
        """A divergence or a lack of memory must not cost the learners that have finished."""
        try:
            with paced(end, 2 * _DESCRIPTORS * (end - time.time())):
                yield
        except UserError as error:
            self.say(f"{name} is left out: {error}")
        except OutOfTimeError:
            self.say(f"{name} is left out: its features would take too long")

    def _cheap(self, end: float) -> Iterator[Member]:
        portfolio, graphs = self.bagging.portfolio, self.bagging.graphs
        for name, recipe in portfolio.learners.items():
            arguments = {k: v for k, v in recipe.items() if k not in ("kind", "sees", "rows")}
            features, is_light = self._features(recipe["sees"], end)
            member = Member(
                name + ("_light" if is_light else ""), recipe["kind"], features, arguments
            )
            if len(self.bagging.rows) >= recipe.get("rows", 0):
                with suppress(UserError):  # It is not for this data.
                    portfolio.learner_of(member).check(graphs)
                    if not (member.kind == "wloa" and graphs.smiles):  # Fingerprints say the same.
                        yield member

    def _features(self, roles: list[str], end: float) -> tuple[tuple[str, ...], bool]:
        """Also whether these are molecules whose descriptors would take too long."""
        cache, names = self.bagging.cache, []
        names += ([cache.counts] if "counts" in roles else []) + (
            ["walks"] if "walks" in roles and cache.walks > 0 else []
        )
        if "measures" in roles:
            names.append(cache.measures(_DESCRIPTORS * (end - time.time())))
        own = [each.name for each in self.bagging.graphs.schema.featurizers if roles]
        return (*names, *own), "statistics" in names and bool(cache.graphs.smiles)

    def _try(self, member: Member, end: float, cores: int | None = None) -> None:
        waiting = [fit for fit in self.bagging.fits(member) if fit.finished() is None]
        if time.time() > end or not waiting:
            return
        members = {each.name: vars(each) for each in [*self.members(), member]}
        write_json(self.bagging.folder / "members.json", {"members": list(members.values())})
        fits, cores = self.bagging.fits(member, to_run=True), cores or self.run.executor.cores
        at_once = min(cores, len(self.run.executor.slots(fits))) if fits[0].in_workers else 1
        waves = math.ceil(len(waiting) / at_once)
        with self._until(end, waves, cores) as executor:
            if member.kind != "network":  # Its cost is unknown: if these give up, so would all.
                executor.run(fits[:cores])
            executor.run(fits)
        if (logits := self.bagging.out_of_fold(member)) is None:
            self.say(f"{member.name}: {self.bagging.status(member)}")
        else:
            task = self.bagging.graphs.schema.task
            score = shown(task.score(logits, self.bagging.targets), task.metric)
            self.say(f"{member.name}: {task.metric} {score}")

    @contextmanager
    def _until(self, end: float, waves: int, cores: int) -> Iterator[Executor]:
        executor = self.run.executor
        usual = executor.cores, executor.compute
        allowance = (end - time.time()) / waves
        executor.cores = cores
        executor.compute = replace(executor.compute, deadline=end, allowance=allowance)
        try:
            with suppress(OutOfTimeError):
                yield executor
        finally:
            executor.cores, executor.compute = usual

    @property
    def _networks_at_once(self) -> int:
        return len(device_slots(self.run.executor.compute.device, self.run.executor.cores))

    @property
    def _fewest(self) -> int:
        return min(_FEWEST_EPOCHS, self.run.config.train.epochs)

    @property
    def _guessed_cost(self) -> float:
        return self._costs.of_epoch(self.run.config)

    def _affordable(self, end: float, epoch_cost: float) -> int:
        """The epochs of one bagged network."""
        waves = math.ceil(len(self.bagging.folds) / self._networks_at_once)
        return int(min(_MARGIN * (end - time.time()) / waves / epoch_cost, sys.maxsize))

    def found(self) -> SearchResult | None:
        path = self.run.stage_folder("search", self.selection).with_suffix(".json")
        return load_search(path) if path.exists() else None

    def _search(self, end: float) -> SearchResult | None:
        """Its length is fixed when it first starts. None if there is no time for it."""
        run, settings = self.run, self.run.config.search
        folder = run.stage_folder("search", self.selection)
        if self.found() or run.strategy is None:
            return self.found()
        seeds, left = min(2, settings.seeds), end - time.time()
        waves = math.ceil(seeds / self._networks_at_once)
        if not (record := folder / "members.json").exists():
            epochs = int(min(settings.epochs, _SEARCH * left / waves / self._guessed_cost))
            if epochs < min(settings.epochs, _FEWEST_EPOCHS // 2):
                return None
            write_json(record, {"epochs": epochs})
        epochs = read_json(record)["epochs"]
        short = min(settings.candidate_epochs, max(1, epochs // 4))
        sizes = {"epochs": epochs, "seeds": seeds, "folds": 1, "candidate_epochs": short}
        started = time.time()
        self.say(f"searching, for {epochs} epochs")
        with self._until(time.time() + left / 2, waves, run.executor.cores) as executor:
            problem = SearchProblem(
                folder,
                self.bagging.portfolio.network,
                settings.model_copy(update=sizes | {"incumbents": False}),
                self.bagging.featurized(self._features(["walks"], end)[0]),
                self.bagging.folds[0],
                run.config.seed,
                executor,
                self.selection,
                run.supernet_trainer,
            )
            search_once(run.strategy, problem)
        seconds = time.time() - started  # They are part of the stage that the monitor is timing.
        run.monitor.add_seconds({"search": seconds, "evaluate": -seconds}, "-search")
        return self.found()

    def _next_network(self, number: int, search: SearchResult | None, end: float) -> Member | None:
        """With and without the descriptors in turn, and each seed's architecture in turn."""
        network, most = self.bagging.portfolio.network, self.run.config.train.epochs
        found: list[Architecture] = [each.architecture for each in search.ranked] if search else []
        found = found or [network.space.hand_made("chain", aggregator="maxpool")]
        late = [
            m for m in self.members() if m.kind == "network" and self.bagging.out_of_fold(m) is None
        ]
        epochs = self._affordable(end, self._epoch_cost(search) * 1.6 ** len(late))
        if number == 0 and epochs >= 2 * _USEFUL_EPOCHS:
            epochs //= 2
        if (epochs := min(most, epochs - epochs % 4 if epochs > 4 else epochs)) < self._fewest:
            return None
        is_plain = number % 2 == 1
        features, _ = self._features(["walks"] + (["measures"] if not is_plain else []), end)
        name = ("searched" if search else "chain") + f"_network{number + 1}"
        arguments = {
            "architecture": network.proposing(found[number // 2 % len(found)]).describe(),
            "training": {"epochs": epochs},
        }
        return Member(
            name + ("_with_measures" if not is_plain else ""), "network", features, arguments
        )

    def _epoch_cost(self, search: SearchResult | None) -> float:
        timed = [
            result.seconds / len(result.curve)
            for member in self.members()
            for fit in self.bagging.fits(member)
            if (result := fit.finished()) and result.curve
        ]
        if timed:
            return fmean(timed)
        epochs = [e.metrics.get("seconds") for h in (search.histories if search else []) for e in h]
        # A supernet's quickest epoch is one in which alpha rests.
        return 1.1 * min(filter(None, epochs), default=self._guessed_cost)
