"""The peers' side of each benchmark. It runs in their environments, where Oddsmith is not installed."""
