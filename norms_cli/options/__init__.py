"""Options that several commands take.

declaring   how to declare one, or a bundle of them
common      JSON, semantics, seeds, time limits, and how to read a table
situation   facts and overrides
sweep       many seeds, on cores or a cluster
iccma       a task on a framework
"""
