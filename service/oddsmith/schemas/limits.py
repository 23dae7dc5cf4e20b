"""The sizes past which input is refused."""

from pydantic import BaseModel, PositiveInt

MIB = 1 << 20


class Limits(BaseModel):
    max_file_bytes: PositiveInt = 2048 * MIB
    """A file, as sent and after unpacking."""
    max_json_bytes: PositiveInt = 128 * MIB
    max_columns: PositiveInt = 2000
    max_coefficients: PositiveInt = 5000
    max_memory_bytes: PositiveInt = 8192 * MIB
    """What one request may use."""
