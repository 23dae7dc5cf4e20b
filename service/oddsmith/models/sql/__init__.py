"""A model as one SQL query, so that a database can score rows without the service."""

from oddsmith.models.sql.query import export_sql
from oddsmith.schemas.options import Dialect

__all__ = ["Dialect", "export_sql"]
