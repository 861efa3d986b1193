"""The deep agent on NPCGym, the benchmark of normative reinforcement learning.

    checkout    making a copy of NPCGym importable, and quick
    worlds      its four worlds as judged environments
    counts      our counts of violations beside those of its monitors
    tasks       what is trained on, and the published results
    runs        training and scoring our agent and its peer
    results     the table and the learning curves

`python -m benchmarks.npcgym --help` says how to run it.
"""
