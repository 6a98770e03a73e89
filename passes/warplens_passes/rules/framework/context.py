"""What a rule is given. It needs nothing else, so every rule sees the user's own settings."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, replace

from ...base.causes import as_one
from ...base.findings import Finding, Grading, Related, Severity, Share
from ...base.launch import Launch
from ...base.settings import Settings
from ...base.target import Target
from ...compiler.build import Build
from ...compiler.lowered import Lowered
from ...compiler.plan import own_target
from ...compiler.reading import Reading
from ...cost.figures import Figures
from ...cost.ranking import Ranking, steady_ranking
from ...ir.model import Module, Op
from .authorship import has_own_layouts

# Of the options that may be assumed, these decide the layouts and the pipelining.
TILING = ("num_warps", "num_stages")
# A loop with this share of the estimate may well be all that matters, if its trips are a guess.
_MAIN_LOOP = 0.25


@dataclass(frozen=True)
class ModuleContext:
    """TTGIR that Triton accepts as it stands, and that may be edited. Nothing is compiled yet."""

    reading: Reading
    module: Module
    settings: Settings

    def target_of(self, op: Op) -> Target:
        """The target that the function around this op will be compiled for."""
        return own_target(self.reading, op.function or op, self.settings)


@dataclass(frozen=True)
class BuildContext:
    """One kernel that compiled for one target."""

    build: Build
    settings: Settings

    @property
    def target(self) -> Target:
        return self.build.target

    @property
    def lowered(self) -> Lowered:
        """A rule's `findings` and `promises` are asked only about builds that have this."""
        assert self.build.lowered is not None
        return self.build.lowered

    @property
    def launch(self) -> Launch | None:
        return self.build.plan.launch

    @property
    def ranking(self) -> Ranking:
        """Each op's and loop's share of the time. It is worked out once for a build."""
        return steady_ranking(self.build)

    @property
    def has_own_layouts(self) -> bool:
        """Whether the user chose the layouts, in Gluon or by hand, and so can choose others."""
        return has_own_layouts(self.build.plan.reading)

    @property
    def ceiling(self) -> Severity:
        """A kernel that was measured at the memory's roof would only wait longer for its data."""
        profile = self.ranking.profile
        return Severity.INFO if profile and profile.roofs.is_at_memory_roof else Severity.WARNING

    def finding(
        self,
        code: str,
        op: Op,
        message: str,
        related: Iterable[tuple[Op, str]] = (),
        severity: Severity = Severity.WARNING,
        rests_on: Iterable[str] = TILING,
        *,
        share: Share | None = None,
        cause: Hashable = None,
    ) -> Finding:
        """It is only a note if it rests on assumed options, an unchosen target or a translation."""
        build, reading = self.build, self.build.plan.reading
        assumed = [f"{name}={build.options[name]}" for name in rests_on if name in build.assumed]
        if not build.plan.chosen:
            assumed.append("this target")
        if reading.translation.is_upgrade:
            assumed.append("that this translation compiles as the original did")
        caveat = f"; assumes {', '.join(assumed)}" if assumed else ""
        return Finding(
            code,
            Severity.INFO if assumed else severity,
            reading.span_of(op),
            f"{message} ({build.target}, Triton {build.version}{caveat})",
            tuple(Related(reading.span_of(each), text) for each, text in related),
            share=share,
            cause=cause,
        )

    def slowdown(
        self,
        code: str,
        ops: Iterable[Op],
        message: str | Callable[[Op], str],
        *,
        saved: float | Callable[[Op], float] | None = None,
        has_remedy: bool = True,
        related: Iterable[tuple[Op, str]] = (),
        rests_on: Iterable[str] = TILING,
        cause: Hashable = None,
    ) -> Finding:
        """One finding on speed for the ops of one cause. Its severity follows from its share.

        It is shown on the costliest op, and the others become related information. `saved` is the
        share of the kernel's time that the remedy would save, as `ranking.share` gives it: for all
        the ops together, or as a function of each. By default it is all of their time.

        Findings are joined later if they have the same `cause`, or if they have none and come from
        one place in the source. So a rule may also call this for one op at a time.
        """
        ops, related, rests_on = list(ops), list(related), list(rests_on)
        savings, places = self._savings(ops, saved), []
        for op, saving in savings.items():
            text = message if isinstance(message, str) else message(op)
            share = self.share(op, saving)
            made = self.finding(code, op, text, related, rests_on=rests_on, share=share)
            grading = Grading(has_remedy, made.severity.at_most(self.ceiling))
            places.append(replace(made, grading=grading, cause=cause))
        return as_one(places)

    def share(self, op: Op, saved: float) -> Share:
        """It is for a remedy that would save this much of the kernel's time at the op."""
        ranking, saved = self.ranking, min(max(saved, 0.0), 1.0)
        loop = ranking.loop_around(op)
        if ranking.profile or loop is None or loop.trips is not None or loop.share < _MAIN_LOOP:
            return Share(saved, is_measured=ranking.profile is not None)
        start = loop.op.statement.start if loop.op.statement else None
        return Share(saved, min(saved / loop.share, 1.0), loop=start)

    def _savings(
        self, ops: list[Op], saved: float | Callable[[Op], float] | None
    ) -> dict[Op, float]:
        """The ranking is by statement, so the ops that passes made of one count once."""
        firsts: dict[object, Op] = {}
        for op in ops:
            firsts.setdefault(op.statement or op, op)
        ordered = firsts.values()
        if callable(saved):
            return {op: saved(op) for op in ordered}
        own = {op: self.ranking.share(op) for op in ordered}
        if saved is None:
            return own
        total = sum(own.values())
        return {op: saved * (each / total if total else 1 / len(own)) for op, each in own.items()}


@dataclass(frozen=True)
class ChangeContext(BuildContext):
    """A build, and the figures that the same kernel had earlier."""

    earlier: Figures
    # Whether those are from a baseline file, and not from the file's reference.
    is_baseline: bool
    # This says what the earlier figures are of, such as "the stock IR".
    since: str = "the baseline"
