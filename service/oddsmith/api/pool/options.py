"""The options of a request whose body has arrived."""

from oddsmith.api.http.uploads import Upload
from oddsmith.api.inputs import Options, is_slow_to_open, read_options
from oddsmith.api.pool import tasks
from oddsmith.api.pool.pool import Pool
from oddsmith.schemas.limits import Limits


async def options_of(kind: type[Options], query: bytes, upload: Upload, pool: Pool, limits: Limits) -> Options:
    """Those among the keys of a large JSON body are found in the pool."""
    if is_slow_to_open(upload):
        return await pool.run(tasks.options_of, kind, query, upload)
    return read_options(kind, query, upload, limits)
