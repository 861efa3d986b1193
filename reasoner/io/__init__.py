"""What `reasoner` needs from the world outside, with no knowledge of norms.

files, json_text    output that appears whole or not at all; JSON that any parser reads
dot                 graphs for Graphviz
arrow               Arrow arrays, to and from NumPy's
asp, time_limit     starting clingo; a worker process that can be stopped
"""
