"""The bundled examples: Gymnasium environments with their `.norm` files, and two-player games.

Importing this package registers the environments, under ids that start with `normkit/`.

It may import `reasoner`. Only `norms_cli` may import it, since many RL projects have an `envs`
that hides this one.
"""

import gymnasium

from envs.avoidance import CASES, AvoidanceEnv
from envs.road_side import coordination
from envs.t_intersection import intersection
from envs.taxi import TaxiEnv
from envs.thermostat import ThermostatEnv

__all__ = ["AvoidanceEnv", "TaxiEnv", "ThermostatEnv", "coordination", "intersection"]

for variant in "ABD":
    gymnasium.register(f"normkit/Taxi-{variant}-v0", "envs:TaxiEnv", kwargs={"variant": variant})
gymnasium.register("normkit/Thermostat-v0", "envs:ThermostatEnv")
for case, edges in CASES.items():
    gymnasium.register(f"normkit/Avoidance-{case}-v0", "envs:AvoidanceEnv", kwargs={"edges": edges})
