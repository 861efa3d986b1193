"""Judging several episodes at once. `NormWrapper` gives these wrappers where they fit.

relay       one episode of many, as an environment for a `NormWrapper` of its own
vector      Gymnasium's vector environments
parallel    PettingZoo's parallel environments
"""
