"""Alembic's entry point. The caller holds the lock, and commits."""

from alembic import context

context.configure(connection=context.config.attributes["connection"], version_table="ledger_version")
context.run_migrations()
