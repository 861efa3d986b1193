"""`norm simulate`: the worlds of two papers."""

import click

from norms_cli.simulations import thermostat


@click.group("simulate", commands=[thermostat.command])
def command() -> None:
    """Run a paper's simulation, over many seeds."""
