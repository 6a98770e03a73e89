"""What a rule is given. It needs nothing else, so every rule sees the user's own settings."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

from ...base.findings import Finding, Related, Severity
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

# Of the options that may be assumed, these decide the layouts and the pipelining.
TILING = ("num_warps", "num_stages")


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

    def finding(
        self,
        code: str,
        op: Op,
        message: str,
        related: Iterable[tuple[Op, str]] = (),
        severity: Severity = Severity.WARNING,
        rests_on: Iterable[str] = TILING,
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
        )


@dataclass(frozen=True)
class ChangeContext(BuildContext):
    """A build, and the figures that the same kernel had earlier."""

    earlier: Figures
    # Whether those are from a baseline file, and not from the file's reference.
    is_baseline: bool
    # This says what the earlier figures are of, such as "the stock IR".
    since: str = "the baseline"
