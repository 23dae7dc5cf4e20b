"""What import-linter's layers do not hold."""

import subprocess
import sys
from collections import Counter
from graphlib import TopologicalSorter

import grimp

from tests.support.reference import ROOT


def test_no_modules_import_each_other():
    graph = grimp.build_graph("oddsmith", cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    assert len(list(TopologicalSorter(imports).static_order())) == len(imports) > 100  # raises on a cycle


def test_no_package_has_over_twenty_modules():
    assert max(Counter(path.parent for path in (ROOT / "service").rglob("*.py")).values()) <= 20


def test_scoring_loads_nothing_of_training():
    program = "import sys, oddsmith.scoring.predict; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", program], check=True, capture_output=True, text=True).stdout.split()
    assert "oddsmith.scoring.predictor" in loaded
    assert [name for name in loaded if name.startswith(("oddsmith.training", "oddsmith.evaluation"))] == []
