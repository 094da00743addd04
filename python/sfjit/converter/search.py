"""Tries the budget's plans on the samples, until one meets the SNR."""
from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NoReturn

import numpy as np

from .._errors import SFAccuracyError, SFCompileError
from .._pipelines import Pipeline
from .._settings import errstate
from .budget import Budget, Plan
from .calibration import calibrate, energy
from .fusion import Fusion
from .graph import Array, Graph, Input, Op
from .launches import pipeline_of
from .limits import Limits
from .lowering import Lowering
from .measuring import Measurement, decibels, measure
from .ops.layers import Layer
from .progress import Progress
from .samples import Samples

# The budget errs on the safe side, so the first plan may foresee this much more noise.
OPTIMISM_DB = 6
MARGIN_DB = 1  # for data that are new, once any tensor has had to grow
MOST_DOUBT_DB = 6
FAINT = 1e-3  # of a tensor's ceiling
MOST_TRIES, MOST_HALVINGS, SHORTEST_STEP_DB = 6, 3, 1.5


@dataclass
class Attempt:
    plan: Plan
    pipeline: Pipeline
    snr_db: float  # of its worst output
    events: int
    assured_db: float  # the same, less what may be luck


class Comparison:
    """Of an output with what it should be."""

    def __init__(self) -> None:
        self._squares, self._fourth_powers = np.zeros(2), np.zeros(2)  # of the signal and the noise

    def add(self, result: Array, exact: Array) -> None:
        both = exact, result - exact
        self._squares += [energy(each) for each in both]
        self._fourth_powers += [energy(np.abs(each)**2) for each in both]

    @property
    def snr_db(self) -> float:
        return decibels(*self._squares)

    @property
    def doubt_db(self) -> float:
        """Two standard errors of the SNR. That is much where a few elements make up most of the
        signal or of the noise, as with the scores of a classifier or a detector."""
        with np.errstate(all="ignore"):
            spread = math.sqrt(np.nansum(self._fourth_powers / self._squares**2))
        return min(2 * spread * 10 / math.log(10), MOST_DOUBT_DB)


class Search:
    def __init__(self, graph: Graph, samples: Samples, ranges: dict[Input, float],
                 progress: Progress) -> None:
        self.graph, self.fusion = graph, Fusion(graph)
        self.samples, self._progress = samples, progress
        self.limits = Limits(graph, calibrate(graph, samples, self.fusion.groups,
                                              progress.stage("calibrating")), ranges)
        self._outputs: list[list[Array]] = []

    def _lower(self, plan: Plan) -> Lowering:
        return Lowering(self.graph, self.fusion, self.limits, plan, self._progress.stage("tracing"))

    def _exact_outputs(self) -> Iterator[list[Array]]:
        """For each call. They are kept if they take less room than one call's tensors do."""
        outputs = self.graph.outputs.values()
        each = ([values[node] for node in outputs] for values in self.graph.runs(self.samples))
        if len(self.samples) * sum(node.size for node in outputs) > sum(
                node.size for node in self.fusion.groups):
            return each
        self._outputs = self._outputs or [[np.array(value) for value in call] for call in each]
        return iter(self._outputs)

    def _attempt(self, plan: Plan) -> Attempt:
        show, outputs = self._progress.stage("measuring"), self.graph.outputs
        lowering = self._lower(plan)
        pipeline, events = pipeline_of(self.graph, lowering.launches, lowering.stored), 0
        compared = [Comparison() for _ in outputs]
        for number, (call, exact) in enumerate(zip(self.samples, self._exact_outputs())):
            with errstate(all="ignore"):
                results, counters, _ = pipeline.run(*call)
            events += counters.saturated + counters.div0 + counters.invalid
            results = results.values() if self.graph.form is dict else (
                results if self.graph.form else [results])
            for comparison, result, own in zip(compared, results, exact):
                comparison.add(result.reshape(own.shape), own)
            show((number + 1) / len(self.samples))
        pipeline.reset()
        return Attempt(plan, pipeline, min(each.snr_db for each in compared), events,
                       min(each.snr_db - each.doubt_db for each in compared))

    def measure(self, attempt: Attempt, samples: Samples, progress: Progress) -> Measurement:
        lowering = Lowering(self.graph, self.fusion, self.limits, attempt.plan,
                            progress.stage("tracing"), probes=True)
        return measure(lowering, attempt.pipeline.inputs, samples, progress.stage("measuring"))

    def run(self, snr_db: float) -> Attempt:
        plain = Plan({}, {})
        self.limits.worst = self._lower(plain).worst
        # A deep network's worst case is out of all reach, and aiming at it would only cost bits.
        if self.limits.aims_at_proof and not all(
                self.limits.holds_worst(node) for node in self.graph.nodes
                if isinstance(node, Layer)):
            self.limits.aims_at_proof = False
            self.limits.worst = self._lower(plain).worst
        budget = Budget(self.graph, self.fusion, self.limits, self.samples,
                        self._progress.stage("weighing"))

        def rank(attempt: Attempt) -> tuple[bool, float]:
            return attempt.snr_db >= snr_db and not attempt.events, attempt.snr_db

        plan = budget.plan(10**((OPTIMISM_DB - snr_db) / 10))
        best = latest = missed = self._attempt(plan)
        for tries in range(1, MOST_TRIES):
            short_db = snr_db + (0 if plan.is_like(plain) else MARGIN_DB) - latest.assured_db
            if short_db <= 0 and not latest.events:
                return self._relax(budget, missed, latest, snr_db + MARGIN_DB)
            # Each miss makes the next step down a longer one.
            plan = budget.plan(plan.noise * 10**(-(min(max(short_db, 0), 60) + tries**2 / 2) / 10))
            if plan.is_like(latest.plan):
                break
            missed, latest = latest, self._attempt(plan)
            best = max(best, latest, key=rank)
        if not rank(best)[0]:
            best = max(best, self._attempt(budget.most_precise()), key=rank)
        if not rank(best)[0]:
            self._refuse(snr_db, best)
        return best

    def _relax(self, budget: Budget, missed: Attempt, met: Attempt, wanted_db: float) -> Attempt:
        """A miss may have been bad luck, and the step after it too long. A plan between the two
        must be foreseen to do as well as be measured to, or good luck would pick it."""
        low = max(missed.plan.snr_db, wanted_db + met.snr_db - met.assured_db)
        high = met.plan.snr_db
        for _ in range(MOST_HALVINGS):
            if not low + SHORTEST_STEP_DB < high < math.inf:
                break
            plan = budget.plan(10**(-(middle := (low + high) / 2) / 10))
            attempt = met if plan.is_like(met.plan) else self._attempt(plan)
            if attempt.assured_db >= wanted_db and not attempt.events:
                met, high = attempt, middle
            else:
                low = middle
        return met

    def _refuse(self, wanted: float, best: Attempt) -> NoReturn:
        """Blames the op that has an event, or else that loses most against its operands."""
        measured = self.measure(best, self.samples, self._progress)
        # An error that is far below the goal is not the cause.
        snrs = {node: min(snr, wanted + 20) for node, snr in measured.snrs.items()}

        def blame(op: Op) -> tuple[bool, float]:
            before = min((snrs[each] for each in self.graph.sources[op]), default=wanted + 20)
            loss = before - snrs[op.result]
            return measured.events[op] > 0, 0 if math.isnan(loss) else loss

        op = max(self.graph.ops, key=blame)
        problem = ("every choice of formats saturates or divides by 0 on the samples"
                   if best.snr_db >= wanted else f"{wanted:g} dB is out of reach")
        peak, ceiling = self.limits.statistics[op.result].peak, op.result.ceiling
        advice = (f". It must have room for {ceiling:g}, and peaks at {peak:.1g} on the samples; "
                  "add some on which it is large") * (peak / FAINT < ceiling < math.inf)
        try:
            op.fail(f"{problem}. The best is {best.snr_db:.1f} dB, and {op.name} limits it, with "
                    f"{measured.snrs[op.result]:.1f} dB{advice}")
        except SFCompileError as error:
            refusal = SFAccuracyError(str(error), **vars(error))
        refusal.best_snr_db = best.snr_db
        raise refusal
