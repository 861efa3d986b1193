"""`norm simulate`: the worlds of two papers."""

import click

from norms_cli.simulations import intersection, thermostat


@click.group("simulate", commands=[thermostat.command, intersection.command])
def command() -> None:
    """Run a paper's simulation, over many seeds."""
