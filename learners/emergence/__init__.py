"""Norm emergence: a population of Q-learners that meet on a network and play a game.

Its modules are::

    population      `Population`, which sets up and simulates runs
    networks        random partition graphs, and NetworkX graphs
    roster          each agent's type, and the policies of committed agents
    law             `Law`: a `.norm` file, as a table of what each action costs
    meetings        the compiled loop in which agents meet and learn
    check_game      a trial of a user's game in plain Python, for clear errors
    outcomes        the runs' metrics, as tidy DataFrames
    conventions     what emerged, as a `.norm` file
    plots           pictures of the metrics

A game is a `reasoner.gym.game.Game`. This package needs the `learn` extra.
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
