"""The `norm` command: one module in `commands` for each subcommand, and the terminal's output.

This package may import any other of normkit's. Nothing imports it.
"""
