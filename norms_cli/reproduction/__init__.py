"""`norm reproduce`: the experiments of the three papers, rerun beside what their texts report.

experiments   the list of them
setting       how many seeds, on which cores, and where the tables and pictures go
comparing     a paper's figure or claim beside ours, and whether it holds
pinocchio     the thesis's agent: its worked examples, the taxi, and norm avoidance
aria          the thesis's table of accuracies
emergence     the five experiments at the intersection
thermostat    the agentic rulebook

Each figure here that is called the paper's stands in its text. None is read off a plot.
"""
