"""A monitor on a stream of events in JSON, as `norm monitor` runs it.

event_stream  `EventStream`, the public face
lines         bytes, to batches of lines
events        a line, to a step's facts or a command
intake        takes those in the order of their times, and says what it finds
findings      a finding as JSON has it, with its id
repeats       events, and whole inputs, that have come before
store         the state on disk
recovery      its snapshots, and going on from them
"""
