"""The home of environments and games, each with its `.norm` file.

Only `norms_cli` may import it, since many RL projects have an `envs` that hides this one.
"""
