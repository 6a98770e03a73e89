"""The control flow of a listing, which gives each instruction its loop depth and register cap."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import reduce
from itertools import pairwise

from .instructions import Instruction, InstructionKind
from .liveness import live_counts

_IDLE_KINDS = frozenset(
    {
        InstructionKind.WAIT,
        InstructionKind.BRANCH,
        InstructionKind.MOVE,
        InstructionKind.INTEGER,
        InstructionKind.VOTE,
        InstructionKind.OTHER,
    }
)
_DISPATCH_KINDS = (
    InstructionKind.BARRIER,
    InstructionKind.SHARED_LOAD,
    InstructionKind.SHARED_STORE,
)
# Stands before every entry point, so that several functions make one graph.
_ROOT = -1

_Graph = dict[int, list[int]]
# These are an instruction's register cap and its stretch.
_State = tuple[int | None, int | None]
# The registers that an instruction writes and those that it reads, a bit for each.
Registers = Callable[[Instruction], tuple[int, int]]


class FlowBuilder:
    """Collects instructions, labels and jumps in the order of the text.

    A backward branch alone doesn't make a loop: assemblers move cold blocks to the end and jump
    back from there. A loop needs an edge to a block that dominates the edge's source.

    Specialised warps wait in a loop of the compiler's, which sends each to its partition by an
    indirect jump or by comparisons. That is no loop of the kernel, so it adds to no depth.
    """

    def __init__(self) -> None:
        self._instructions: list[Instruction] = []
        self._labels: dict[str, int] = {}
        self._targets: dict[int, str] = {}
        self._dead_ends: set[int] = set()
        self._polls: set[int] = set()
        self._meetings: set[int] = set()
        self._indirect: set[int] = set()
        self._caps: dict[int, int] = {}

    def label(self, name: str) -> None:
        """Name the next instruction."""
        self._labels[name] = len(self._instructions)

    def add(
        self,
        instruction: Instruction,
        *,
        target: str | None = None,
        falls_through: bool = True,
        polls: bool = False,
        meets_partitions: bool = False,
        is_indirect: bool = False,
        register_cap: int | None = None,
    ) -> None:
        """Append an instruction. A loop that `polls` and does no other work is a spin wait.

        One that `meets_partitions` is the barrier at which the warps of all partitions meet.
        """
        index = len(self._instructions)
        self._instructions.append(instruction)
        if target is not None:
            self._targets[index] = target
        if not falls_through:
            self._dead_ends.add(index)
        if polls:
            self._polls.add(index)
        if meets_partitions:
            self._meetings.add(index)
        if is_indirect:
            self._indirect.add(index)
        if register_cap is not None:
            self._caps[index] = register_cap

    def finish(self, registers: Registers | None = None) -> tuple[Instruction, ...]:
        """The instructions, with their loop depths; given `registers`, with live counts too."""
        blocks = self._blocks()
        successors = self._successors(blocks)
        nests: list[tuple[int, ...]] = [()] * len(self._instructions)
        counts = [each.live for each in self._instructions]
        if registers is not None:
            counts = [*live_counts([*map(registers, self._instructions)], blocks, successors)]
        for header, loop in _natural_loops(successors):
            body = [index for start in loop for index in blocks[start]]
            if not self._spins(body) and not self._dispatches(header, body):
                for index in body:
                    nests[index] += (self._instructions[header].row,)
        states = self._states(blocks, successors)
        jumps = map(self._jump, range(len(nests)))
        return tuple(
            Instruction(
                i.text, i.opcode, i.kind, i.line, i.row, i.bits, len(nest), live, cap, stretch,
                nest, jump, i.in_routine,
            )
            for i, nest, live, (cap, stretch), jump in zip(
                self._instructions, nests, counts, states, jumps, strict=True
            )
        )  # fmt: skip

    def _jump(self, index: int) -> int | None:
        place = self._labels.get(self._targets[index]) if index in self._targets else None
        is_known = place is not None and place < len(self._instructions)
        return self._instructions[place].row if place is not None and is_known else None

    def _dispatches(self, header: int, body: list[int]) -> bool:
        """The workers' loop begins by meeting the default warps, and then reads where to go.

        In a loop of the user's around a `ttg.warp_specialize`, the default warps first write that.
        """
        if self._meetings.isdisjoint(body):
            return False
        rest = range(header, len(self._instructions))
        steps = (index for index in rest if self._instructions[index].kind in _DISPATCH_KINDS)
        first, second = next(steps, None), next(steps, None)
        reads = second and self._instructions[second].kind is InstructionKind.SHARED_LOAD
        return first in self._meetings and bool(reads)

    def _states(self, blocks: dict[int, range], successors: _Graph) -> list[_State]:
        """Within a partition all ways to an instruction agree, so the first that is found does."""
        states: list[_State] = [(None, None)] * len(self._instructions)
        if not (self._caps or self._meetings):
            return states
        entries, _ = _reverse_postorder(successors, _predecessors(successors))
        pending, seen = [(0, states[0])], set()
        while pending:
            start, (cap, stretch) = pending.pop()
            if start in seen:
                continue
            seen.add(start)
            for index in blocks[start]:
                cap = self._caps.get(index, cap)
                stretch = self._instructions[index].row if index in self._meetings else stretch
                states[index] = cap, stretch
            following = successors[start]
            if blocks[start][-1] in self._indirect:
                following = [*following, *entries]
            pending += [(each, (cap, stretch)) for each in following]
        return states

    def _blocks(self) -> dict[int, range]:
        """The basic blocks, by the index of their first instruction."""
        after_jumps = (index + 1 for index in (*self._targets, *self._dead_ends))
        bounds = sorted({0, len(self._instructions), *self._labels.values(), *after_jumps})
        return {start: range(start, stop) for start, stop in pairwise(bounds)}

    def _successors(self, blocks: dict[int, range]) -> _Graph:
        graph: _Graph = {}
        for start, block in blocks.items():
            last = block[-1]
            following = [] if last in self._dead_ends else [block.stop]
            if last in self._targets and self._targets[last] in self._labels:
                following.append(self._labels[self._targets[last]])
            graph[start] = [successor for successor in following if successor in blocks]
        return graph

    def _spins(self, body: list[int]) -> bool:
        return not self._polls.isdisjoint(body) and all(
            index in self._polls or self._instructions[index].kind in _IDLE_KINDS for index in body
        )


def _predecessors(successors: _Graph) -> _Graph:
    found: _Graph = defaultdict(list)
    for block, following in successors.items():
        for successor in following:
            found[successor].append(block)
    return found


def _natural_loops(successors: _Graph) -> Iterator[tuple[int, set[int]]]:
    """The header and the blocks of each loop. Back edges that share a header make one loop."""
    predecessors = _predecessors(successors)
    entries, order = _reverse_postorder(successors, predecessors)
    for entry in entries:
        predecessors[entry].append(_ROOT)
    rank = {block: place for place, block in enumerate([_ROOT, *order])}
    dominator = _immediate_dominators(order, rank, predecessors)

    def dominates(header: int, block: int) -> bool:
        while rank[block] > rank[header]:
            block = dominator[block]
        return block == header

    for header in order:
        pending = [block for block in predecessors[header] if dominates(header, block)]
        if not pending:
            continue
        loop = {header}
        while pending:
            block = pending.pop()
            if block not in loop:
                loop.add(block)
                pending.extend(predecessors[block])
        yield header, loop


def _reverse_postorder(successors: _Graph, predecessors: _Graph) -> tuple[list[int], list[int]]:
    """The entry points, and every block in reverse postorder from them."""
    entries: list[int] = []
    order: list[int] = []
    seen: set[int] = set()
    for entry in sorted(successors, key=lambda block: block > 0 and bool(predecessors[block])):
        if entry in seen:
            continue
        entries.append(entry)
        seen.add(entry)
        stack = [(entry, iter(successors[entry]))]
        while stack:
            block, following = stack[-1]
            unseen = next((successor for successor in following if successor not in seen), None)
            if unseen is None:
                order.append(block)
                stack.pop()
            else:
                seen.add(unseen)
                stack.append((unseen, iter(successors[unseen])))
    return entries, order[::-1]


def _immediate_dominators(
    order: list[int], rank: dict[int, int], predecessors: _Graph
) -> dict[int, int]:
    """The iterative algorithm of Cooper, Harvey and Kennedy."""
    dominator = {_ROOT: _ROOT}

    def common(left: int, right: int) -> int:
        while left != right:
            if rank[left] > rank[right]:
                left = dominator[left]
            else:
                right = dominator[right]
        return left

    changed = True
    while changed:
        changed = False
        for block in order:
            nearest = reduce(common, (other for other in predecessors[block] if other in dominator))
            changed |= dominator.get(block) != nearest
            dominator[block] = nearest
    return dominator
