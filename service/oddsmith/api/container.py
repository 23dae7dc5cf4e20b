"""The memory of the container, or other control group, that the service runs in.

Under cgroups version 2, Kubernetes kills a whole container when any of its processes runs out, so the service must
stop the request first. Under version 1, Linux kills only a pool's process.
"""

from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple

FULL = 0.85
"""Of the limit. The rest is for what a process allocates between two checks."""


class Container(NamedTuple):
    folder: Path
    limit: int

    def must_shed(self, used: int, processes: int) -> bool:
        """Whether memory is running out, and a process that has grown by `used` bytes is among the causes."""
        if used < self.limit / (4 * processes):
            return False
        counts = dict(line.split() for line in (self.folder / "memory.stat").read_text().splitlines())
        return int(counts["anon"]) + int(counts["shmem"]) > FULL * self.limit  # Cached files can be dropped.


@cache
def container(root: Path = Path("/")) -> Container | None:
    """The tightest of this process's group and those around it. None if there is no limit."""
    found, groups = [], root / "sys/fs/cgroup"
    with suppress(OSError):
        own = Path((root / "proc/self/cgroup").read_text().rpartition("0::/")[2].strip())
        for folder in (groups / each for each in (own, *own.parents)):
            with suppress(OSError, ValueError):  # No such file, or "max".
                found.append(Container(folder, int((folder / "memory.max").read_text())))
    return min(found, key=lambda each: each.limit, default=None)
