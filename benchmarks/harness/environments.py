"""Each peer lives in an environment of its own, so that its pins and ours never meet."""

import json
import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from benchmarks.harness import ROOT, WORK

NUMERICS = ("numpy==2.4.6", "scipy==1.17.1", "pandas==3.1.2", "scikit-learn==1.9.1")
"""The same in every environment, so that a pipeline saved in one loads in another."""

NO_TELEMETRY = {
    "ORT_DISABLE_TELEMETRY": "1",
    "BENTOML_DO_NOT_TRACK": "True",
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "DO_NOT_TRACK": "1",
}


@dataclass(frozen=True)
class Environment:
    name: str
    pins: tuple[str, ...]

    def program(self, name: str = "python") -> Path:
        """A program of this environment, which is installed first if it is absent or its pins have changed."""
        folder = WORK / "environments" / self.name
        stamp, wanted = folder / "installed", "\n".join(self.pins)
        if not stamp.exists() or stamp.read_text() != wanted:
            print(f"Installing the {self.name} environment", file=sys.stderr)
            subprocess.run([sys.executable, "-m", "venv", "--clear", folder], check=True)
            subprocess.run([folder / "bin" / "python", "-m", "pip", "install", "--quiet", *self.pins], check=True)
            stamp.write_text(wanted)
        return folder / "bin" / name

    def variables(self) -> dict[str, str]:
        """What its processes need: its programs first on PATH, `benchmarks` importable, and no telemetry."""
        path = f"{self.program().parent}{os.pathsep}{os.environ['PATH']}"
        return os.environ | NO_TELEMETRY | {"PATH": path, "PYTHONPATH": str(ROOT)}

    def call(self, function: str, **arguments: Any) -> Any:
        """Runs `package.module.function` there. Arguments and result go as JSON, paths as text."""
        command = [self.program(), "-m", "benchmarks.peers", function, json.dumps(arguments, default=str)]
        done = subprocess.run(command, env=self.variables(), stdout=subprocess.PIPE, check=True)
        return json.loads(done.stdout.splitlines()[-1])


_SERVING = (*NUMERICS, "uvicorn[standard]==0.58.0")
_TRACING = (  # MLServer needs these pre-releases, which pip takes only by name
    "opentelemetry-instrumentation-fastapi==0.67b1",
    "opentelemetry-instrumentation-grpc==0.67b1",
    "opentelemetry-sdk==1.46.1",
)

FITTING = Environment(
    "fitting",
    (
        *NUMERICS,
        "glum==3.4.1",
        "statsmodels==0.15.0",
        "firthmodels==0.8.2",
        "pyarrow==27.0.0",
        "python-calamine==0.12.0",
    ),
)
ONNX = Environment("onnx", (*_SERVING, "fastapi==0.170.9", "orjson==3.13.0", "onnxruntime==1.32.0", "skl2onnx==1.20.0"))
MLSERVER = Environment("mlserver", (*_SERVING, "mlserver==1.7.1", "mlserver-sklearn==1.7.1", *_TRACING))
BENTOML = Environment("bentoml", (*_SERVING, "bentoml==1.4.40"))
MLFLOW = Environment("mlflow", (*_SERVING, "mlflow==3.19.0"))
