"""A monitor on a stream of events in JSON, as `norm monitor` runs it.

event_stream  `EventStream`, the public class
lines         splits a stream of bytes into batches of lines
events        parses a line into a step's facts or a command
intake        gives those to the monitor in the order of their times, and collects findings
findings      turns verdicts and missed duties into JSON records with ids
repeats       recognises events, and whole inputs, that have come before
store         the SQLite file that holds the state
recovery      writes snapshots, and goes on from them after a restart
"""
