"""Files, processes and outside libraries, as `reasoner` uses them. Nothing here knows of norms.

files, json_text    output that appears whole or not at all; JSON that any parser reads
packing             plain data as bytes with a checksum, for saved monitors
dot, notebook       graphs for Graphviz; tables and pictures for Jupyter
arrow               Arrow arrays, to and from NumPy's
asp, generated      starting clingo; functions made from lines of Python
time_limit, worker  a limit that long loops check; a process that can be stopped at any point
workers             many tasks, on several cores or on a cluster
"""
