"""Auditing a log by splitting it into shards on disk, which are judged in turn or side by side.

split_log  runs the rounds of tasks in order: reading, surveying and judging
buckets    hashes each row's key to a bucket
job        the description of the audit that every task is given
scatter    the reading task: reads a piece of the table, and writes its rows sorted by bucket
shard      the surveying and judging tasks: treat some buckets as a log of their own
"""
