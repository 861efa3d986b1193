"""Generated frameworks, as the number of arguments and the attacks among 1 to that."""

import random

import networkx as nx
import numpy as np

Generated = tuple[int, list[tuple[int, int]]]


def _directed(graph: nx.Graph, mutual: float, seed: int) -> Generated:
    """Each edge gets a random direction, or with the chance `mutual` both."""
    rng, attacks = random.Random(seed), []
    for edge in graph.edges:
        a, b = rng.sample(edge, 2)
        attacks += [(a + 1, b + 1), *[(b + 1, a + 1)] * (rng.random() < mutual)]
    return len(graph), attacks


def erdos_renyi(size: int, chance: float, seed: int) -> Generated:
    return _directed(nx.gnp_random_graph(size, chance, seed), 0.1, seed)


def watts_strogatz(size: int, neighbours: int, seed: int) -> Generated:
    return _directed(nx.watts_strogatz_graph(size, neighbours, 0.3, seed), 0.1, seed)


def barabasi_albert(size: int, links: int, seed: int) -> Generated:
    return _directed(nx.barabasi_albert_graph(size, links, seed), 0.5, seed)


def sparse(size: int, attacks: int, seed: int) -> Generated:
    ends = np.random.default_rng(seed).integers(1, size + 1, (attacks, 2))
    return size, list(dict.fromkeys(map(tuple, ends.tolist())))


def generated(seed: int) -> dict[str, Generated]:
    return {
        "Erdős–Rényi 200": erdos_renyi(200, 0.3, seed),
        "Erdős–Rényi 300": erdos_renyi(300, 0.1, seed),
        "Erdős–Rényi 400": erdos_renyi(400, 0.04, seed),
        "Watts–Strogatz 300": watts_strogatz(300, 18, seed),
        "Watts–Strogatz 450": watts_strogatz(450, 12, seed),
        "Barabási–Albert 2,000": barabasi_albert(2000, 3, seed),
        "Barabási–Albert 20,000": barabasi_albert(20_000, 2, seed),
        "sparse 100,000": sparse(100_000, 200_000, seed),
        "sparse 1,000,000": sparse(1_000_000, 2_000_000, seed),
    }
