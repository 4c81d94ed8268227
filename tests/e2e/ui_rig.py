"""What the tests of `orrery ui` share."""

import contextlib
import http.client
import json
import os
import subprocess
from urllib.parse import urlencode, urlsplit

from harness.server import BIN


class Ui:
    """A running `orrery ui`."""

    def __init__(self, process):
        self.process = process
        self.link = process.stdout.readline().strip()
        assert self.link, process.stderr.read()
        parts = urlsplit(self.link)
        self.port, self.token = parts.port, parts.fragment.removeprefix("token=")
        self.origin = f"http://{parts.netloc}"

    def ask(self, path, form=None, method=None, **headers):
        """The response, with its `body` read. A header of None is left out."""
        headers = {"Authorization": f"Bearer {self.token}"} | headers
        with contextlib.closing(http.client.HTTPConnection("127.0.0.1", self.port)) as connection:
            connection.request(
                method or ("GET" if form is None else "POST"),
                path,
                None if form is None else urlencode(form),
                {name: value for name, value in headers.items() if value is not None},
            )
            response = connection.getresponse()
            response.body = response.read()
        return response

    def json(self, path, form=None):
        response = self.ask(f"/api/{path}", form)
        assert response.status == 200, response.body
        return json.loads(response.body)


@contextlib.contextmanager
def serving(*arguments, **variables):
    """It sees no desktop and no server but those that it is given."""
    hidden = ("ORRERY_", "BROWSER", "DISPLAY", "WAYLAND_DISPLAY")
    env = {k: v for k, v in os.environ.items() if not k.startswith(hidden)} | variables
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(
        [BIN / "orrery", "ui", *arguments], env=env, text=True, **pipes
    ) as process:
        try:
            yield Ui(process)
        finally:
            process.terminate()
