"""Flights on a stepped clock, in one process: benchmarks and demonstrations."""
