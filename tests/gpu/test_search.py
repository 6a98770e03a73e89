"""The order of trials, on made-up landscapes."""

from pathlib import Path

import pytest

from warplens_passes.base.tuned import CAP, LAYOUT, OPTION, TuningStep
from warplens_passes.gpu.measurement import Measurement
from warplens_passes.gpu.saved import Kernel
from warplens_passes.gpu.tune.search import TrialSearch
from warplens_passes.gpu.tune.trials import Change, Start

TTGIR = Kernel("", "ttgir", {"num_warps": 4}, Path("k.ttgir"))


def change(title, slot=None, rule=LAYOUT, weight=0.5, **options):
    return Change(TuningStep(rule, title, options), frozenset([slot or title]), weight)


def fillers(number):
    return [change(f"filler {n}", slot=n // 5 + 1) for n in range(number)]


def explore(search, speed):
    trials = []
    while trial := search.next():
        titles = {each.step.title for each in trial.steps}
        trial.comparison = Measurement((), 0, ((speed(titles), 1),))
        search.record(trial)
        trials.append(trial)
    return trials


@pytest.mark.parametrize("others", [5, 10, 20])
def test_a_change_that_loses_alone_is_found_with_the_cap_that_makes_it_pay(others):
    def speed(titles):
        own = {(): 1, ("cap",): 1.07, ("swizzle",): 0.91, ("cap", "swizzle"): 1.11}
        return own[tuple(sorted(titles & {"cap", "swizzle"}))] * 0.9 ** len(
            titles - {"cap", "swizzle"}
        )

    search = TrialSearch()
    search.add(Start(TTGIR), [change("cap", rule=CAP), change("swizzle"), *fillers(others)])
    explore(search, speed)
    assert search.best == 1.11


def test_small_gains_add_up_and_two_changes_to_one_group_never_meet():
    gains = {"filler 0", "filler 7", "filler 11", "filler 23"}
    search = TrialSearch()
    search.add(Start(TTGIR), fillers(30))
    trials = explore(
        search, lambda titles: 1.02 ** len(titles & gains) * 0.9 ** len(titles - gains)
    )
    assert search.best == pytest.approx(1.02**4)
    assert all(len({e.slots for e in each.changes}) == len(each.changes) for each in trials)
    assert len({frozenset(each.changes) for each in trials}) == len(trials)


def test_the_hottest_goes_first_and_a_kernel_that_nothing_moves_is_left_early():
    search = TrialSearch()
    search.add(Start(TTGIR), [*fillers(100), change("hot", weight=0.9)])
    trials = explore(search, lambda titles: 1.0)
    assert (trials[0].title, len(trials), search.is_flat) == ("hot", 32, True)


def test_gains_that_are_each_too_small_to_lead_are_not_taken_for_none():
    search, gains = TrialSearch(), {f"store {n}" for n in range(4)}
    search.add(Start(TTGIR), [*fillers(28), *(change(each, weight=0.4) for each in sorted(gains))])
    # The first trials are all under way before any is measured.
    first = [search.next() for _ in range(32)]
    for trial in first:
        trial.comparison = Measurement((), 0, ((1.015 if trial.title in gains else 1, 1),))
        search.record(trial)
    explore(search, lambda titles: 1.015 ** len(titles & gains))
    assert search.best == pytest.approx(1.015**4)


def test_a_leader_becomes_a_start_and_its_layouts_replace_those_left_far_behind():
    search, warps = TrialSearch(), change("warps", rule=OPTION, weight=1, num_warps=16)
    search.add(Start(Kernel("", "ttir", {"num_warps": 4}, Path("k.ttir"))), [warps])
    explore(search, lambda titles: 10)
    leader = search.leader()
    assert (leader.kernel.options, search.leader()) == ({"num_warps": 16}, None)
    search.add(Start(TTGIR), fillers(5))
    search.add(Start(TTGIR, leader), [change("layout")])
    assert [each.title for each in explore(search, lambda titles: 11)] == ["warps; layout"]
