"""One block of a circuit in clingo: grounded when it is first needed, then solved by
assumptions.
"""

from dataclasses import dataclass, field
from operator import getitem
from struct import Struct
from threading import Lock

from clingo import Control

from reasoner.core.encodings import encoding
from reasoner.io.asp import ground


@dataclass(unsafe_hash=True)
class BlockSolver:
    """Solves the block that `facts` describe, which has this many `inputs` and `outputs`."""

    facts: str
    inputs: int
    outputs: int
    _lock: Lock = field(default_factory=Lock, compare=False)
    _control: Control | None = field(default=None, compare=False)

    def answer(self, values: bytes) -> bytes:
        """A byte for each output, given a byte for each input."""
        with self._lock:
            control = self._control or self._ground()
            with control.solve(list(map(getitem, self._literals, values)), yield_=True) as handle:
                model = handle.model()
                assert model is not None, "a stratified program has an answer set"
                return self._words.pack(*model.cost)[: self.outputs]

    def _ground(self) -> Control:
        # Costs are reported, not minimised: no answer comes near this bound.
        options = f"--opt-mode=enum,{2**31 - 1}", "--models=1"
        meaning = encoding("conditions", "status", "grounded", "block")
        control = ground(meaning, f"given(0..{self.inputs - 1}). {self.facts}", options=options)
        self._literals = [[0] * 4 for _ in range(self.inputs)]
        for atom in control.symbolic_atoms.by_signature("input", 2):
            vertex, value = atom.symbol.arguments
            self._literals[vertex.number][value.number] = atom.literal
        self._words = Struct(f"<{(self.outputs + 3) // 4}I")
        self._control = control
        return control
