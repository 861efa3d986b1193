"""The home of what learns from the judge. It may import `reasoner` and `norms_dsl`."""
