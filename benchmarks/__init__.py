"""Oddsmith beside its peers. Run `scripts/benchmark --help`."""
