"""A circuit, solved in small parts whose answers are remembered.

partition   the blocks, in an order in which they can be solved
block       one block in clingo
preferred   the extra blocks that preferred semantics needs
"""
