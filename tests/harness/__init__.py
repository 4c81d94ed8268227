"""What the end-to-end tests and the benchmarks share: the real programs, and a stock client."""
