"""Speed and memory, beside peers in the same run. docs/benchmarks.md holds the results."""
