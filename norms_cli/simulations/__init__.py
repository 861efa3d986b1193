"""What `norm simulate` runs: for each world, its command, its runs and its pictures."""
