"""The other end of `Environment.call`."""

import json
import sys
from importlib import import_module

module, _, function = sys.argv[1].rpartition(".")
result = getattr(import_module(module), function)(**json.loads(sys.argv[2]))
print("\n" + json.dumps(result))
