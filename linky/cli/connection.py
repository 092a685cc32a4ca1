"""Connect to a server for `push` and `pull`. The offline commands do not import this module or requests."""

import os
from argparse import ArgumentParser, Namespace

from linkage.exceptions import InputError, quote_value
from linky.client import Client


def add_connection_arguments(parser: ArgumentParser) -> None:
    """Add --server and --token to `parser`."""
    parser.add_argument("--server", default=os.environ.get("LINKY_URL"), help="by default $LINKY_URL")
    parser.add_argument("--token", default=os.environ.get("LINKY_TOKEN"), help="by default $LINKY_TOKEN")


def create_client(arguments: Namespace) -> Client:
    """Return an API client for the server and token in `arguments`."""
    token = (arguments.token or "").strip()
    if not (arguments.server and token and token.isascii() and token.isprintable()):
        raise InputError(
            "A server URL and a valid token are required. "
            "Set LINKY_URL and LINKY_TOKEN, or pass --server and --token."
        )
    return Client(arguments.server, token)


def resolve_id(client: Client, resource: str, name_or_id: str) -> str:
    """Return the id of the only `resource` (such as "dataset") that matches `name_or_id`."""
    items = client.list_all(f"{resource}s/")
    matching_ids = [item["id"] for item in items if name_or_id in (item["id"], item["name"])]
    if len(matching_ids) > 1:
        raise InputError(
            f"{len(matching_ids)} {resource}s are named {quote_value(name_or_id)}. "
            f"Pass one of their ids: {', '.join(matching_ids)}."
        )
    if not matching_ids:
        raise InputError(f"This token has access to no {resource} {quote_value(name_or_id)}.")
    return str(matching_ids[0])
