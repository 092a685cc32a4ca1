"""Create COUNT researchers in the workspace of OWNER, and print their session ids as JSON.

Usage: python -m benchmarks.speed.logins OWNER COUNT
"""

import json
import sys

from linky.server.bootstrap import initialize_installation


def main(owner_name: str, count: int) -> None:
    initialize_installation()
    from django.test import Client

    from accounts.models import Researcher

    workspace = Researcher.objects.get(username=owner_name).memberships.get().workspace
    session_ids = []
    for number in range(count):
        researcher = Researcher.objects.create_user(f"{owner_name}-{number}")
        client = Client()
        researcher.memberships.create(workspace=workspace, role="editor")
        client.force_login(researcher)
        session_ids.append(client.cookies["sessionid"].value)
    print(json.dumps(session_ids))


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]))
