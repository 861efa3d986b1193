"""Norm emergence: a population of Q-learners that meet on a network and play a game.

    population      `Population`: who meets whom, one run, and `simulate` for many
    networks        partition graphs in linear time; NetworkX graphs
    roster          each agent's type; the policies of committed agents
    law             `Law`: a `.norm` file, as a table of what each action costs
    meetings        the one compiled loop; `check_game` tries a game in plain Python first
    outcomes        the runs' metrics, as tidy DataFrames
    conventions     what emerged, as a `.norm` file
    plots           their pictures

A game is a `reasoner.gym.game.Game`. It needs the `learn` extra.
"""

from learners.emergence.law import Law
from learners.emergence.networks import Partitions
from learners.emergence.outcomes import Outcomes
from learners.emergence.plots import (
    draw_conformity,
    draw_curves,
    draw_diversity,
    draw_experiment,
    draw_leads,
    draw_network,
    draw_violations,
)
from learners.emergence.population import Population
from reasoner.gym.game import Game

__all__ = [
    "Game",
    "Law",
    "Outcomes",
    "Partitions",
    "Population",
    "draw_conformity",
    "draw_curves",
    "draw_diversity",
    "draw_experiment",
    "draw_leads",
    "draw_network",
    "draw_violations",
]
