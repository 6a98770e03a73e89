"""Generated kernels: every fix keeps their results, and no mutant that changes them is proved."""

import asyncio
import random
import re
from collections import Counter

import pytest

from support.generator import kernel
from support.interpreter import memory_after
from warplens_grammar.edits import apply_edits
from warplens_passes.base.settings import Settings
from warplens_passes.fixes.offers import proposals
from warplens_passes.inputs.source import Source
from warplens_passes.proof.prover import prove
from warplens_passes.proof.verdict import Outcome

long = pytest.mark.long


def reading(kit, texts):
    async def every():
        units = (Source.of(text).units[0] for text in texts)
        return await asyncio.gather(*(kit.compilers.verify(each, Settings()) for each in units))

    return kit.run(every())


def fixed_texts(before):
    rewrites = [each for group in proposals(before, Settings()) for each in group]
    return [(each.code, apply_edits(before.unit.tree.text, each.edits)) for each in rewrites]


@pytest.mark.parametrize(
    ("seeds", "racing"),
    [(range(12), []), pytest.param(range(12, 120), [65, 67], marks=long)],
    ids=str,
)
def test_every_fix_verifies_is_proved_and_keeps_the_results(kit, seeds, racing):
    """A convert between two accesses that may race keeps its place, for its barriers."""
    codes, held = set(), set()
    for seed, before in zip(seeds, reading(kit, map(kernel, seeds)), strict=True):
        assert before.accepted, (seed, before.failure)
        expected, fixes = memory_after(before.module), fixed_texts(before)
        for (code, _), after in zip(fixes, reading(kit, [t for _, t in fixes]), strict=True):
            assert after.accepted, (seed, code, after.failure)
            verdict = prove(before.module, after.module)
            if verdict.outcome is Outcome.NOT_PROVED:
                assert "own barriers lay between them" in verdict.reason, (seed, code)
                held.add(seed)
            assert memory_after(after.module) == expected, (seed, code)
            assert memory_after(after.module, votes_alone=True) == expected, (seed, code)
            codes.add(code)
    assert sorted(held) == racing
    assert codes >= {"noop-convert", "hoist-convert", "epilogue-convert", "uniform-branch"}


_MUTATIONS = {
    "constant": (r"dense<(\d)", lambda m: f"dense<{int(m[1]) + 1}"),
    "operand": (r"(arith\.(?:subf|select %\w+,) )(%\w+), (%\w+)", r"\1\3, \2"),
    "repeated operand": (r"(arith\.(?:addf|mulf|maxnumf) )(%\w+), %\w+", r"\1\2, \2"),
    "predicate": (r"\b([os])(lt|gt),", lambda m: f"{m[1]}{'ge' if m[2] == 'lt' else 'le'},"),
    "mask": (r"(tt\.store %\w+, %\w+|tt\.load %\w+(?=(?:, %\w+){2}))(?:, %\w+)+", r"\1"),
    "loop bound": (r"= %c0 to", "= %c1 to"),
    "dropped store": (r" *(?:tt\.store|ttg\.local_store) .*\n", ""),
    "load across store": (r"(.* tt\.load .*\n)( *tt\.store .*\n)", r"\2\1"),
}


def mutants(text, chance):
    for kind, (pattern, replacement) in _MUTATIONS.items():
        places = list(re.finditer(pattern, text))
        for place in chance.sample(places, min(2, len(places))):
            changed = replacement(place) if callable(replacement) else place.expand(replacement)
            yield kind, text[: place.start()] + changed + text[place.end() :]


@pytest.mark.parametrize(
    ("seeds", "least"), [(range(12), 50), pytest.param(range(12, 150), 1000, marks=long)], ids=str
)
def test_no_mutant_that_computes_something_else_is_proved(kit, seeds, least):
    unequal = Counter()
    for seed, before in zip(seeds, reading(kit, map(kernel, seeds)), strict=True):
        chance = random.Random(seed)
        # Most mutants are of a fixed kernel: a fault in a fix would look like that.
        text = chance.choice([before.unit.tree.text, *(text for _, text in fixed_texts(before))])
        expected, made = memory_after(before.module), list(mutants(text, chance))
        for (kind, _), after in zip(made, reading(kit, [t for _, t in made]), strict=True):
            if after.accepted and memory_after(after.module) != expected:
                verdict = prove(before.module, after.module)
                assert verdict.outcome is Outcome.NOT_PROVED, (seed, kind)
                assert "can't read" not in verdict.reason
                unequal[kind] += 1
    print(dict(unequal))
    assert unequal.total() >= least
    assert unequal.keys() == _MUTATIONS.keys()
