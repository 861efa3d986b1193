"""A circuit cut into blocks, each of which is solved and remembered on its own.

A block is a norm or an argument together with the vertices that only it depends on, as far as they
need no more than a few inputs. Everything else is solved before it, and comes in as given values.
That is sound under grounded semantics, where a label depends only on the labels of the attackers
and supporters; `preferred` says what the other semantics adds. With so few inputs, a block's input
values repeat even when whole situations never do, and many blocks have the same shape.

A situation's *state* has one byte for each slot: first the atoms, then the norms' overrides, and
then each block's outputs. `encodings/block.lp` says what the bytes mean.

The *circuit* is the rules as a graph of numbered *vertices*: *atoms*, which are flags and
comparisons; *gates*, which combine conditions; and *nodes*, which are norms and arguments. A
*status test* is a gate such as `violated(n)`. A *proxy attacker* is a vertex that stands in for all
of a node's attackers under preferred semantics, with the value that gives the node its right label.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Container
from functools import cache, lru_cache, partial
from typing import TYPE_CHECKING, NamedTuple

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

Solver = BlockSolver | PreferredSolver
Answers = Memo[tuple[int, ...], bytes]  # a block's output bytes, by its input bytes

# A block takes in more vertices only while it stays within these.
_MOST_INPUTS = 4
_MOST_MEMBERS = 32

_CACHE_BYTES = 2**25  # for the answers of all blocks of a circuit
_BYTES_AN_ENTRY = 300

# Limits on the cache that all judges of a process share.
_SHARED_SHAPES = 64
_SHARED_INPUTS = 7  # of a shape
_SHARED_ANSWERS = 2500  # for a shape


class Block(NamedTuple):
    """One block, as a function from some slots of the state to the next unfilled ones.

    Attributes:
        inputs: The slots that it reads.
        outputs: The number of slots that it fills.
        answer: Takes the bytes in its inputs, and returns those for its outputs.
        cycle: For a large debate with cycles, a function that returns a quicker solver for many
            situations at once. It is None for any other block.
    """

    inputs: list[int]
    outputs: int
    answer: Callable[[tuple[int, ...]], bytes]
    cycle: "Callable[[], Cycle] | None"


class Partition:
    """The blocks of a circuit, in an order in which they can be solved.

    Args:
        circuit: The program's circuit.
        semantics: `grounded` or `preferred`.
        cache_size: The most answers to cache for a block. With 0, nothing is cached.

    Attributes:
        circuit: The circuit. Under preferred semantics, it has proxy attackers added.
        atoms: The expression of each atom, by vertex, in the order of their slots.
        slots: The slot of each vertex.
        switches: The slot of each norm's override, by name.
        rulings: The slot of each norm's status, by name.
        width: The number of slots.
        blocks: The blocks, each after those whose outputs it reads.
    """

    def __init__(self, circuit: Circuit, semantics: str, cache_size: int) -> None:
        preferred: dict[int, PreferredBlock] = {}
        if semantics == "preferred":
            circuit, preferred = split_preferred(circuit)
        self.circuit = circuit
        self.atoms = {
            number: vertex.expr
            for number, vertex in enumerate(circuit.vertices)
            if isinstance(vertex, Atom)
        }
        self.slots = {atom: slot for slot, atom in enumerate(self.atoms)}
        norms = [name for name, vertex in circuit.nodes.items() if circuit.node(vertex).modality]
        self.switches = {name: slot for slot, name in enumerate(norms, len(self.slots))}
        self.rulings = dict.fromkeys(norms, 0)  # in the order of the norms; `_place` sets each
        self.width = len(self.slots) + len(norms)

        groups = _partition(circuit, preferred)
        placed: list[tuple[list[int], Solver]] = []
        for members in groups:
            if members[0] in preferred:
                placed.append(self._place_preferred(preferred[members[0]]))
            else:
                placed.append(self._place(members))

        # Blocks of one shape have equal solvers, and so share their answers.
        answers = _answer_caches(dict.fromkeys(solver for _, solver in placed), cache_size)
        self.blocks: list[Block] = []
        for members, (inputs, solver) in zip(groups, placed, strict=True):
            cycle = None
            if isinstance(solver, BlockSolver) and _is_plain_cycle(circuit, members):
                cycle = cache(partial(self._cycle, members))
            self.blocks.append(Block(inputs, solver.outputs, answers[solver].__getitem__, cycle))
        self._steps = [(picker(inputs), answers[solver]) for inputs, solver in placed]

    def solve(self, given: bytes) -> bytes:
        """Return the whole state, given its first bytes: the atoms, and then the overrides."""
        state = bytearray(given)
        for pick_inputs, answers in self._steps:
            state += answers[pick_inputs(state)]
        return bytes(state)

    def _cycle(self, members: list[int]) -> "Cycle":
        """Make the NumPy solver for a large block with these members."""
        from reasoner.core.blocks.cycle import Cycle

        return Cycle(self.circuit, members, self.slots, self.rulings, shared_answers)

    def _place(self, members: list[int]) -> tuple[list[int], BlockSolver]:
        """Give a block's members the next slots. Return the slots that it reads, and its solver.

        In the solver's facts, the block's inputs are numbered from 0 up and its members from -1
        down. So blocks of one shape have the same facts, wherever they are in the circuit.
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
        """Give a block's proxies the next slots. Return the slots that it reads, and its solver."""
        inputs: list[int] = []
        for node in block.scope:
            inputs += (self.slots[trigger] for trigger in node.triggers)
            if node.modality:
                inputs.append(self.switches[node.name])
            inputs += (self.slots[guard] for guard in node.guards.values())
        for proxy in block.proxies:
            self.slots[proxy] = self.width
            self.width += 1
        return inputs, block.solver


def _answer_caches(solvers: Collection[Solver], cache_size: int) -> dict[Solver, Answers]:
    """Give each of a circuit's distinct solvers a cache of answers.

    A small solver gets the process's shared cache, unless the circuit has too many solvers for
    that. Each other one gets its own, within an equal share of `_CACHE_BYTES`.
    """
    may_share = cache_size and len(solvers) <= _SHARED_SHAPES
    caches: dict[Solver, Answers] = {}
    for solver in solvers:
        if may_share and isinstance(solver, BlockSolver) and solver.inputs <= _SHARED_INPUTS:
            caches[solver] = shared_answers(solver)
        else:
            entry_bytes = _BYTES_AN_ENTRY + solver.inputs + solver.outputs
            affordable = _CACHE_BYTES // len(solvers) // entry_bytes
            caches[solver] = _cached_answers(solver, min(cache_size, max(affordable, 64)))
    return caches


def _cached_answers(solver: Solver, capacity: int) -> Answers:
    """Return a new cache of a solver's answers, which calls the solver on a miss."""
    return Memo(lambda values: solver.answer(bytes(values)), capacity)


@lru_cache(_SHARED_SHAPES)
def shared_answers(solver: BlockSolver) -> Answers:
    """Return the cache of a solver's answers that all judges of this process share.

    That pays because small blocks have much the same shapes in all programs.
    """
    return _cached_answers(solver, _SHARED_ANSWERS)


class _GrowingBlock(NamedTuple):
    """A block under construction: its `members`, and the `inputs` that they read from outside."""

    members: list[int]
    inputs: set[int]

    def has_room_for(self, component: list[int], reads: set[int]) -> bool:
        """Whether it stays within its limits if it takes in a component that reads `reads`."""
        absorbed = self.inputs.intersection(component)
        input_count = len(self.inputs) - len(absorbed) + len(reads - self.inputs)
        return input_count <= _MOST_INPUTS and len(self.members) + len(component) <= _MOST_MEMBERS

    def take_in(self, component: list[int], reads: set[int]) -> None:
        """Make a component's vertices members, and what it `reads` inputs."""
        self.members.extend(component)
        self.inputs.difference_update(component)
        self.inputs.update(reads)


def _partition(circuit: Circuit, proxies: Container[int]) -> list[list[int]]:
    """Return the members of each block, with each block after those that it reads.

    It goes through the circuit's strong components, from readers down to their operands. A
    component joins a block if that is the only one that reads it, and has room. Otherwise it starts
    a new block. `proxies` share a block with nothing else, since clingo does not compute them.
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

    blocks: list[_GrowingBlock] = []
    readers: defaultdict[int, set[int]] = defaultdict(set)  # the blocks that read each vertex

    def can_join(block: _GrowingBlock, component: list[int], reads: set[int]) -> bool:
        has_proxy = component[0] in proxies or block.members[0] in proxies
        return not has_proxy and block.has_room_for(component, reads)

    for component in reversed(strong_components(operands, lambda number: operands.get(number, ()))):
        if component[0] not in operands:  # an atom
            continue
        reads = {operand for number in component for operand in operands[number]} - {*component}
        read_by = set[int]().union(*(readers[number] for number in component))
        home = read_by.pop() if len(read_by) == 1 else None
        if home is None or not can_join(blocks[home], component, reads):
            home = len(blocks)
            blocks.append(_GrowingBlock([], set()))
        blocks[home].take_in(component, reads)
        for operand in reads:
            readers[operand].add(home)
    return [block.members for block in reversed(blocks)]


def _is_plain_cycle(circuit: Circuit, members: list[int]) -> bool:
    """Whether `Cycle` can solve a block.

    The block must be large, as only a cycle can make it. It must hold only norms and arguments,
    none with a guarded attack or with many declarations.
    """
    return len(members) > _MOST_MEMBERS and all(
        isinstance(node, Node) and not node.guards and len(node.triggers) <= _MOST_INPUTS
        for node in map(circuit.vertices.__getitem__, members)
    )
