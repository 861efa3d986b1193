"""Solving a circuit in small parts, called blocks, whose answers are cached.

partition   cuts the circuit into blocks, in an order in which they can be solved
block       solves one block with clingo
cycle       solves a large block with cycles for many situations at once, with NumPy
preferred   the extra blocks that preferred semantics needs
"""
