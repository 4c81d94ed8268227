"""Many runs as one group."""

import itertools
import math
import os
import uuid
from collections import deque
from collections.abc import Awaitable, Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from orrery import _batch, _units, errors
from orrery._bodies import REQUIRED, Bodies, Source
from orrery._frames import total_energy
from orrery._job import FINAL, AsyncJob, is_settled
from orrery._origin import clock_time
from orrery._parameters import PLACES, check_name, real
from orrery._progress import Bar, open_bar
from orrery._sources import to_bodies
from orrery._submission import Submission
from orrery._systems import grouped, name_of
from orrery._table import Table, columns_of
from orrery.v1 import job_pb2

_MOST_RUNS = 100_000
_DIMENSIONS = {
    "time": _units.TIME,
    "dt": _units.TIME,
    "energy_initial": _units.ENERGY,
    "energy_final": _units.ENERGY,
}


@dataclass
class Run:
    cells: dict[str, Any]  # What varies.
    submission: Submission
    job: AsyncJob | None = None
    refusal: str = ""
    # For an ensemble, the runs that it stands for, by their labels. For one of those, its results.
    members: dict[int, "Run"] = field(default_factory=dict)
    figures: dict[str, Any] = field(default_factory=dict)


def _axis(name: str, values: Iterable[Any]) -> list[Any]:
    if name != "bodies":
        check_name(name)
    if name in ("group", "request_id"):
        raise errors.InvalidArgument(f"vary: a sweep cannot vary {name}")
    try:
        single = isinstance(values, str | Mapping)
        items = [] if single else list(itertools.islice(values, _MOST_RUNS + 1))
    except TypeError:
        items = []
    if not items:
        raise errors.InvalidArgument(f"vary: {name} is {values!r}, expected a list of values")
    return items


def _check_count(count: int) -> None:
    if count > _MOST_RUNS:
        raise errors.InvalidArgument(
            f"vary: makes more than {_MOST_RUNS} runs; ensemble() takes many more small systems"
        )


def _systems(bodies: Bodies) -> Iterator[tuple[int | str, Bodies]]:
    """Each system with its name, or else its label."""
    bodies = grouped(bodies)
    firsts = np.flatnonzero(np.diff(bodies.system)) + 1
    _check_count(len(firsts) + 1)
    plain = bodies.replace(system=None)
    for first, end in itertools.pairwise([0, *firsts, len(bodies)]):
        yield name_of(bodies, bodies.system.item(first)), plain[first:end]


def _inputs(
    sources: list[Source | None], varied: bool, parameters: Mapping[str, Any], split: bool
) -> list[tuple[dict[str, Any], Bodies | None]]:
    """The bodies of the runs, each with the cells that tell them apart."""
    inputs: list[tuple[dict[str, Any], Bodies | None]] = []
    for place, source in enumerate(sources):
        name = os.fspath(source) if isinstance(source, str | os.PathLike) else place
        cells = {"bodies": name} if varied else {}
        bodies = None if source is None else to_bodies(source, parameters)
        if split and bodies and "system" in bodies:
            inputs += ((cells | {"system": label}, one) for label, one in _systems(bodies))
        else:
            inputs.append((cells, bodies))
    return inputs


def plan(
    source: Source | None, vary: Mapping[str, Iterable[Any]], fixed: Mapping[str, Any]
) -> list[Run]:
    """Every run, checked as far as it can be without a server. The last axis varies fastest."""
    axes = {name: _axis(name, values) for name, values in vary.items()}
    for name, value in {**fixed, "bodies": source}.items():
        if value is not None and name in axes:
            raise errors.InvalidArgument(f"vary: {name} is also given a fixed value")
    if fixed.get("request_id"):
        raise errors.InvalidArgument("request_id: is for one job; name the sweep's group instead")
    _check_count(math.prod(map(len, axes.values())))
    # These ask for an ensemble in each run.
    split = not any(name in axes or fixed.get(name) for name in ("megno", "max_steps"))
    axes["bodies"] = _inputs(axes.get("bodies", [source]), "bodies" in axes, fixed, split)
    _check_count(math.prod(map(len, axes.values())))
    group = fixed.get("group") or f"sweep-{uuid.uuid4().hex[:12]}"
    runs = []
    for values in itertools.product(*axes.values()):
        chosen = dict(zip(axes, values, strict=True))
        cells: dict[str, Any] = {}
        for name, value in chosen.items():
            cells |= value[0] if name == "bodies" else {name: value}
        _, bodies = chosen.pop("bodies")
        parameters = {**fixed, **chosen, "group": group}
        if "system" in cells and not parameters.get("integrator"):
            parameters["integrator"] = "radau"  # As in an ensemble.
        submission = Submission.make(bodies, parameters)
        submission.request_id = submission.fingerprint()
        units = _units.name_of(submission.spec.physics.units)
        for name, value in chosen.items():
            if hasattr(value, "unit"):
                cells[name] = real(name, value, PLACES[name][1], units)
        runs.append(Run(cells, submission))
    return runs


class Sweep:
    def __init__(self, send: Callable[[Submission], Awaitable[AsyncJob]], runs: list[Run]) -> None:
        self._send, self._runs = send, runs
        self._ensembles = []
        for whole in _batch.find([run.submission for run in runs]):
            labels = np.unique(whole.bodies.system).tolist() if whole.bodies else []
            self._ensembles.append(Run({}, whole, members={k: runs[k] for k in labels}))
        self._pending: deque[Run] = deque()
        self._done = 0

    @property
    def submissions(self) -> list[Submission]:
        return [run.submission for run in self._runs + self._ensembles]

    async def run(self, progress: bool | None) -> Table:
        with open_bar(progress) as bar:
            # What the ensembles leave without a job is then run alone.
            for runs in self._ensembles, self._runs:
                for run in runs:
                    if run.job is None:
                        await self._submit(run, bar)
                        self._show(bar)
                while self._pending:
                    await self._await_oldest(bar)
        return self._table()

    def _show(self, bar: Bar, part: float = 0) -> None:
        total = len(self._runs)
        bar.show((self._done + part) / total, f"{self._done} of {total} runs")

    async def _submit(self, run: Run, bar: Bar) -> None:
        submission, fingerprint = run.submission, run.submission.request_id
        tries = 0
        while True:
            try:
                job = await self._send(submission)
            except (errors.InvalidArgument, errors.ResourceExhausted) as error:
                if isinstance(error, errors.ResourceExhausted) and self._pending:
                    await self._await_oldest(bar)  # That may make room.
                    continue
                run.refusal = str(error)
                self._done += not run.members
                return
            # The request id finds an earlier sweep's job. One that failed, was cancelled, stopped
            # at a limit or was continued stays as it is, and the run is done afresh.
            status = job.status
            spoilt = is_settled(status) and status.state != job_pb2.JOB_STATE_SUCCEEDED
            if not spoilt and status.spec.physics.end_time == submission.spec.physics.end_time:
                run.job = job
                self._pending.append(run)
                return
            tries += 1
            submission.request_id = f"{fingerprint}-{tries}"

    async def _await_oldest(self, bar: Bar) -> None:
        run = self._pending[0]
        assert run.job is not None
        if run.job.status.state not in FINAL:
            async for status in run.job.watch():
                self._show(bar, status.progress.fraction * max(len(run.members), 1))
        self._pending.popleft()
        self._done += await _share_out(run, run.job) if run.members else 1
        self._show(bar)

    def _table(self) -> Table:
        # What varies comes first, and keeps its values where a result has the same name.
        rows = [run.cells | _results(run) | run.figures | run.cells for run in self._runs]
        if short := [row for row in rows if row["state"] != "succeeded"]:
            errors.warn(f"{len(short)} of {len(rows)} runs did not succeed: {short[0]['message']}")
        dimensions = dict(_DIMENSIONS)
        for name in self._runs[0].cells.keys() - {"bodies", "system", "type_softening"}:
            if not isinstance(dimension := PLACES[name][1], str) and dimension != _units.NUMBER:
                dimensions[name] = dimension
        units, *others = {run.submission.spec.physics.units for run in self._runs}
        return Table(columns_of(rows), None if others else _units.name_of(units), dimensions)


async def _share_out(ensemble: Run, job: AsyncJob) -> int:
    """Gives its job to each of an ensemble's runs that needs none of its own, and counts them."""
    figures: dict[int, dict[str, Any]] = {}
    if job.status.state == job_pb2.JOB_STATE_SUCCEEDED and ensemble.submission.bodies:
        last = await job.frame(fields=REQUIRED)
        figures = _batch.figures(job.status, ensemble.submission.bodies, last)
    elif job.status.state == job_pb2.JOB_STATE_CANCELLED:
        unknown = dict.fromkeys(["energy_initial", "energy_final", "energy_error"], math.nan)
        figures = dict.fromkeys(ensemble.members, unknown)
    else:  # Alone, the runs show which of them is at fault.
        await job.delete(force=True)
    for label, cells in figures.items():
        run = ensemble.members[label]
        run.job, run.figures = job, cells | {"n": len(run.submission.bodies or ())}
    return len(figures)


def _results(run: Run) -> dict[str, Any]:
    job = run.job.status if run.job else job_pb2.Job()

    def known(value: float, present: bool = job.frame_count > 0) -> float:
        return value if present else math.nan

    state = run.job.state if run.job else "failed"
    trouble = run.refusal or job.failure.message or job.state_reason
    return {
        "state": state,
        "n": job.body_count,
        "steps": job.progress.steps,
        "time": known(clock_time(job.spec, job.latest.time)),
        "dt": known(job.method.time_step),
        "energy_initial": known(total_energy(job.initial)),
        "energy_final": known(total_energy(job.latest)),
        "energy_error": known(job.energy_error),
        "force_error": known(job.force_error.percentile_99, job.HasField("force_error")),
        "virial_ratio": known(job.method.virial_ratio, job.method.HasField("virial_ratio")),
        "wall_seconds": job.run_seconds,
        "device": ", ".join(placement.device_name for placement in job.placements),
        "id": job.id,
        "message": trouble or (state if state == "cancelled" else " ".join(job.warnings)),
    }
