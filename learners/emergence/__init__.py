"""Norm emergence: a population of Q-learners that meet on a network and play a two-role game.

    population      `Population`: who meets whom, one run, and `simulate` for many
    networks        partition graphs in linear time; NetworkX graphs
    meetings        the one compiled loop; `check_game` tries a game in plain Python first
    outcomes        the runs' metrics, as tidy DataFrames
    conventions     what emerged, as a `.norm` file

A game is a `reasoner.gym.game.Game`. It needs the `learn` extra.
"""

from learners.emergence.networks import Partitions
from learners.emergence.outcomes import Outcomes
from learners.emergence.population import Population
from reasoner.gym.game import Game

__all__ = ["Game", "Outcomes", "Partitions", "Population"]
