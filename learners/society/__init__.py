"""Many agents that learn together, in one of PettingZoo's parallel environments.

society     `Society`, the class that users call
members     which learner each agent has; a society on disk
run         one run of training
fines       what selfish agents pay
worlds      copies of the environment, whose agents are played by their learners
tabular     an agent with tables, as a learner among others
deep        agents that share a network
turns       tabular agents that relearn one at a time, while the others act greedily
"""
