"""A circuit cut into blocks, each of which is solved and remembered on its own.

A block is a norm or an argument together with the vertices that only it depends on, as far as they
need no more than a few inputs. Everything else is solved before it, and comes in as given values.
That is sound under grounded semantics, where a label depends only on the labels of the attackers
and supporters; `preferred` says what the other semantics adds. With so few inputs, a block's input
values repeat even when whole situations never do, and many blocks have the same shape.

A situation's *state* has one byte for each slot: first the atoms, then the norms' overrides, and
then each block's outputs. `encodings/block.lp` says what the bytes mean.
"""

from collections import defaultdict
from collections.abc import Callable, Container
from functools import cache, lru_cache, partial
from typing import TYPE_CHECKING, Any, NamedTuple

from norms_dsl.caching import Memo
from norms_dsl.circuit import Atom, Circuit, Gate, Node
from norms_dsl.circuit.asp import facts_of
from norms_dsl.graphs import strong_components
from norms_dsl.syntax.expressions import STATUS_TESTS
from reasoner.core.blocks.block import BlockSolver
from reasoner.core.blocks.preferred import PreferredBlock, PreferredSolver, split_preferred
from reasoner.core.picking import picker

if TYPE_CHECKING:
    from reasoner.core.blocks.cycle import Cycle

_MOST_INPUTS = 4
_MOST_MEMBERS = 32
_CACHE_BYTES = 2**25
_BYTES_AN_ENTRY = 300
_SHARED_SHAPES, _SHARED_INPUTS, _SHARED_ANSWERS = 64, 7, 2500


class Block(NamedTuple):
    """The slots that a block reads, the number that it fills, and the function from the bytes of
    the first to those of the second.

    For a large debate with cycles, `cycle()` gives a quicker way to decide many situations.
    """

    inputs: list[int]
    outputs: int
    answer: Callable[[tuple[int, ...]], bytes]
    cycle: "Callable[[], Cycle] | None"


class Partition:
    """The blocks of a circuit, in an order in which they can be solved.

    `slots` gives each vertex's place in the state. `switches` gives the place of each norm's
    override, and `rulings` that of its status. Each block remembers up to `cache_size` answers.
    Under preferred semantics, its `circuit` has proxy attackers in it.
    """

    def __init__(self, circuit: Circuit, semantics: str, cache_size: int) -> None:
        circuit, preferred = split_preferred(circuit) if semantics == "preferred" else (circuit, {})
        self.circuit = circuit
        self.atoms = {n: v.expr for n, v in enumerate(circuit.vertices) if isinstance(v, Atom)}
        self.slots = {atom: slot for slot, atom in enumerate(self.atoms)}
        norms = [name for name, vertex in circuit.nodes.items() if circuit.node(vertex).modality]
        self.switches = {name: slot for slot, name in enumerate(norms, len(self.slots))}
        self.rulings = dict.fromkeys(norms, 0)
        self.width = len(self.slots) + len(norms)

        # Blocks of one shape share a solver, and so its answers.
        groups = _partition(circuit, preferred)
        shapes = [
            self._place_preferred(preferred[members[0]])
            if members[0] in preferred
            else self._place(members)
            for members in groups
        ]
        solvers = dict.fromkeys(solver for _, solver in shapes)
        answers: dict[Any, Memo[tuple[int, ...], bytes]] = {}
        for solver in solvers:
            share = (
                _CACHE_BYTES // len(solvers) // (_BYTES_AN_ENTRY + solver.inputs + solver.outputs)
            )
            is_small = len(solvers) <= _SHARED_SHAPES and solver.inputs <= _SHARED_INPUTS
            if cache_size and is_small and isinstance(solver, BlockSolver):
                answers[solver] = shared_answers(solver)
            else:
                answers[solver] = _answers(solver, min(cache_size, max(share, 64)))
        cycles = (
            cache(partial(self._cycle, members)) if _is_plain_cycle(circuit, members) else None
            for members in groups
        )
        self.blocks = [
            Block(
                inputs,
                solver.outputs,
                answers[solver].__getitem__,
                cycle if isinstance(solver, BlockSolver) else None,
            )
            for (inputs, solver), cycle in zip(shapes, cycles, strict=True)
        ]
        self._steps = [(picker(inputs), answers[solver]) for inputs, solver in shapes]

    def solve(self, given: bytes) -> bytes:
        """The whole state, from its start: the atoms and the overrides."""
        state = bytearray(given)
        for question, answers in self._steps:
            state += answers[question(state)]
        return bytes(state)

    def _cycle(self, members: list[int]) -> "Cycle":
        from reasoner.core.blocks.cycle import Cycle

        return Cycle(self.circuit, members, self.slots, self.rulings, shared_answers)

    def _place(self, members: list[int]) -> tuple[list[int], BlockSolver]:
        """Give a block's members their slots. Returns the slots that it reads, and its solver.

        In the solver's facts, the block's inputs are numbered from 0 up and its members from -1
        down.
        """
        circuit = self.circuit
        local = {vertex: -1 - place for place, vertex in enumerate(members)}
        inputs: list[int] = []
        for operand in (operand for vertex in members for operand in circuit.operands(vertex)):
            if operand not in local:
                local[operand] = len(inputs)
                inputs.append(self.slots[operand])

        facts: list[str] = []
        outputs = len(members)
        for place, number in enumerate(members):
            vertex = circuit.vertices[number]
            facts += facts_of(number, vertex, local.__getitem__)
            facts.append(f"slot({place},{local[number]}).")
            self.slots[number] = self.width + place
            if isinstance(vertex, Node) and vertex.modality:
                facts.append(f"switch({local[number]},{len(inputs)}).")
                facts.append(f"ruling_slot({outputs},{local[number]}).")
                inputs.append(self.switches[vertex.name])
                self.rulings[vertex.name] = self.width + outputs
                outputs += 1
        atoms = tuple(
            place
            for vertex, place in local.items()
            if place >= 0 and isinstance(circuit.vertices[vertex], Atom)
        )
        solver = BlockSolver("".join(facts), len(inputs), outputs, atoms)
        self.width += outputs
        return inputs, solver

    def _place_preferred(self, block: PreferredBlock) -> tuple[list[int], PreferredSolver]:
        inputs: list[int] = []
        for node in block.scope:
            inputs += (self.slots[trigger] for trigger in node.triggers)
            inputs += [self.switches[node.name]] if node.modality else []
            inputs += (self.slots[guard] for guard in node.guards.values())
        self.slots.update((one, slot) for slot, one in enumerate(block.proxies, self.width))
        self.width += len(block.proxies)
        return inputs, block.solver


def _answers(solver: BlockSolver | PreferredSolver, most: int) -> Memo[tuple[int, ...], bytes]:
    return Memo(lambda values: solver.answer(bytes(values)), most)


@lru_cache(_SHARED_SHAPES)
def shared_answers(solver: BlockSolver) -> Memo[tuple[int, ...], bytes]:
    """Small shapes are much the same in all programs, so a process's judges share their answers."""
    return _answers(solver, _SHARED_ANSWERS)


def _partition(circuit: Circuit, proxies: Container[int]) -> list[list[int]]:
    """The members of each block, with each block after those that it reads.

    Proxy attackers share a block with nothing else, since clingo does not compute them.
    """
    vertices = circuit.vertices
    operands = {
        number: list(circuit.operands(number))
        for number, vertex in enumerate(vertices)
        if not isinstance(vertex, Atom)
    }
    # A status test needs more than its node's label, so it stays with the node.
    for number, vertex in enumerate(vertices):
        if isinstance(vertex, Gate) and vertex.connective in STATUS_TESTS:
            operands[vertex.operands[0]].append(number)

    blocks: list[tuple[list[int], set[int]]] = []  # members, and what they read from outside
    readers: defaultdict[int, set[int]] = defaultdict(set)
    components = strong_components(operands, lambda number: operands.get(number, ()))
    for component in (one for one in reversed(components) if one[0] in operands):
        reads = {operand for number in component for operand in operands[number]} - {*component}
        read_by = set[int]().union(*(readers[number] for number in component))
        home = read_by.pop() if len(read_by) == 1 else None
        apart = home is None or component[0] in proxies or blocks[home][0][0] in proxies
        if home is None or apart or not _fits(component, reads, *blocks[home]):
            home = len(blocks)
            blocks.append(([], set()))
        members, given = blocks[home]
        members += component
        given -= {*component}
        given |= reads
        for operand in reads:
            readers[operand].add(home)
    return [members for members, _ in reversed(blocks)]


def _is_plain_cycle(circuit: Circuit, members: list[int]) -> bool:
    """Whether a block is large, and holds only nodes, none with a guard or many declarations."""
    return len(members) > _MOST_MEMBERS and all(
        isinstance(node, Node) and not node.guards and len(node.triggers) <= _MOST_INPUTS
        for node in map(circuit.vertices.__getitem__, members)
    )


def _fits(component: list[int], reads: set[int], members: list[int], given: set[int]) -> bool:
    """Whether a block stays within its limits if this component, which `reads` these, joins it."""
    inputs = len(given) - len(given.intersection(component)) + len(reads - given)
    return inputs <= _MOST_INPUTS and len(members) + len(component) <= _MOST_MEMBERS
