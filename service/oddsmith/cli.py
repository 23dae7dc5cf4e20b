"""The `oddsmith` command."""

import argparse
import sys
from collections.abc import Sequence
from importlib.metadata import version

from pydantic import ValidationError

from oddsmith.api.settings import Settings
from oddsmith.errors import OddsmithError

SECRETS = ("api_keys", "predict_keys", "key_names", "database")
"""These have no flag, since any user of the machine can read a command line."""


def main(arguments: Sequence[str] | None = None) -> None:
    flags = vars(_parser().parse_args(arguments))
    command, place = flags.pop("command"), flags.pop("place", "")
    try:
        settings = Settings(**flags)
    except ValidationError as error:
        sys.exit("\n".join(f"oddsmith: {'.'.join(map(str, e['loc']))}: {e['msg']}" for e in error.errors()))

    from oddsmith.api.server import serve  # Late, so that --help answers at once.
    from oddsmith.store import open_blobs
    from oddsmith.store.backup import back_up, check_source

    try:
        if command == "serve":
            serve(settings)
        else:
            check_source(source := open_blobs(settings.store))  # First, so that a failure leaves no empty store.
            count = back_up(source, open_blobs(place, create=True))
            print(f"Copied {count:,} models, the aliases and their history. Back up the ledger by its database.")
    except OddsmithError as error:
        sys.exit(f"oddsmith: {error.detail}")


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="oddsmith", description="Turns a business table into a yes/no predictor.")
    parser.add_argument("--version", action="version", version=version("oddsmith"))
    commands = parser.add_subparsers(dest="command", required=True)
    backup = commands.add_parser("backup", help="copy a store, which may be in use", argument_default=argparse.SUPPRESS)
    backup.add_argument("place", help="a folder or s3://bucket/prefix: a new one, or a backup that was cut off")
    backup.add_argument("--store", help=Settings.model_fields["store"].description)
    serve = commands.add_parser(
        "serve",
        help="start the service",
        argument_default=argparse.SUPPRESS,
        epilog="Each flag is also a variable, such as ODDSMITH_PORT. Keys are variables only, comma-separated: "
        "ODDSMITH_API_KEYS for full access, ODDSMITH_PREDICT_KEYS, and ODDSMITH_KEY_NAMES as name=key. "
        "So is ODDSMITH_DATABASE, a PostgreSQL URL for the ledger.",
    )
    own_first = sorted(Settings.model_fields.items(), key=lambda item: item[0] not in Settings.__annotations__)
    for name, field in own_first:
        flag = f"--{name.replace('_', '-')}"
        if field.annotation is bool:
            serve.add_argument(flag, action="store_true", help=field.description)
        elif name not in SECRETS:
            default = "" if field.default in (None, ()) else f" (default: {field.default})"
            serve.add_argument(flag, metavar=name.split("_")[-1].upper(), help=f"{field.description or ''}{default}")
    return parser
