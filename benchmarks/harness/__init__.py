"""What every benchmark needs: peers' environments, tables, servers, load and reports."""

from pathlib import Path

ROOT = Path(__file__).parent.parent.parent
WORK = ROOT / "benchmarks" / ".work"
"""Environments, tables and remembered settings. Delete it to start afresh."""
