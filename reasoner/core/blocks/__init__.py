"""A circuit, solved in small parts whose answers are remembered.

partition   the blocks, in an order in which they can be solved
block       one block in clingo
cycle       a large block with cycles, for many situations at once
preferred   the extra blocks that preferred semantics needs
"""
