"""Decides whether a trial computes the same as the original, and says how that is known."""

from __future__ import annotations

import asyncio
from dataclasses import dataclass

from ...base.settings import Settings
from ...base.tuned import LOOP_OPTION, OPTION
from ...compiler.plan import may_fuse
from ...compiler.reading import Reading, verify
from ...ir import ops
from ...ir.traits import Trait
from ...proof.prover import prove
from ...proof.verdict import Outcome
from ..measurement import REORDERING_BOUNDS, Measurement
from .trials import Trial


@dataclass(frozen=True)
class Strictness:
    # This is the relative error allowed, beyond that of a sum in another order.
    tolerance: float = 0.0
    # This allows neither another order nor a proof up to rounding.
    exact: bool = False


class Judge:
    def __init__(self, original: Reading, strictness: Strictness, settings: Settings) -> None:
        assert original.module is not None
        self._original, self._strictness, self._settings = original, strictness, settings
        self._readings: dict[str, asyncio.Future[Reading]] = {}
        summing = (ops.REDUCE, ops.SCAN)
        sums = (op for op in original.module.ops if op.kind in summing or op.has(Trait.DOT))
        self._has_sums = any(e.type.element.is_float for op in sums for e in op.operands)

    async def read(self, text: str) -> Reading:
        if text not in self._readings:
            self._readings[text] = asyncio.ensure_future(self._read(text))
        return await asyncio.shield(self._readings[text])

    async def _read(self, text: str) -> Reading:
        unit = await asyncio.to_thread(self._original.unit.with_text, text)
        return await verify(unit, self._original.toolchain, self._settings.timeout)

    def digests_of(self, text: str) -> tuple[str, str]:
        unit = self._original.unit.with_text(text)
        return unit.digest, unit.structure

    def objection(self, trial: Trial | None, found: Measurement) -> str:
        """It is empty if the outputs are near enough. With no trial, nothing counts as proved."""
        is_provable = trial is not None and all(each.needs_proof for each in trial.steps)
        if not (found.outputs or is_provable):
            return f"{found.results}, so there are no outputs to check it by"
        if found.agrees(self._strictness.tolerance):
            return ""
        # A change that is proved to keep every bit has no excuse.
        is_exact = trial is not None and trial.proof is Outcome.PROVED and is_provable
        may_reorder = self._has_sums and not (is_exact or self._strictness.exact)
        return "" if may_reorder and found.is_like_a_reordering else found.results

    async def prove(self, trial: Trial) -> None:
        """Rejects the trial unless its edits are proved against the last TTGIR that needed none.

        Only leaders are proved, as a proof takes far longer than a measurement.
        """
        if trial.proof or not all(each.needs_proof for each in trial.changes):
            return
        start = trial.start
        while start.origin and all(each.needs_proof for each in start.origin.changes):
            start = start.origin.start
        before, after = await asyncio.gather(
            *map(self.read, (start.kernel.text, trial.kernel.text))
        )
        if before.module is None or after.module is None:
            trial.rejection = "not proved: Triton doesn't read it"
            return
        fusion = may_fuse(before, self._settings)
        verdict = await asyncio.to_thread(prove, before.module, after.module, fusion=fusion)
        trial.proof = verdict.outcome
        if verdict.outcome is Outcome.NOT_PROVED:
            trial.rejection = f"not proved: {verdict.reason}"
        elif verdict.outcome is Outcome.ROUNDING and self._strictness.exact:
            trial.rejection = "proved only up to rounding"
        elif trial.comparison:
            trial.rejection = trial.rejection or self.objection(trial, trial.comparison)

    def in_words(self, trial: Trial, found: Measurement) -> str:
        parts, steps = [], trial.steps
        if any(each.step.rule in (OPTION, LOOP_OPTION) for each in steps):
            parts.append("the options are checked by their outputs, not proved")
        if proofs := set(_proofs(trial)):
            worst = Outcome.ROUNDING if Outcome.ROUNDING in proofs else Outcome.PROVED
            parts.append(f"the IR's changes are {worst}")
        parts.append(found.results)
        if not found.agrees(self._strictness.tolerance):
            types = sorted({each.dtype for each in found.outputs if each.differing})
            bounds = " and ".join(f"{REORDERING_BOUNDS[each]:.2g} for {each}" for each in types)
            parts[-1] += f", within the bound on a sum in another order ({bounds})"
        elif not found.is_bitwise:
            parts[-1] += (
                f", within the tolerance of {found.allowed(self._strictness.tolerance):.2g}"
            )
        return "; ".join(parts)


def _proofs(trial: Trial | None) -> list[Outcome]:
    return [*filter(None, [trial.proof]), *_proofs(trial.start.origin)] if trial else []
