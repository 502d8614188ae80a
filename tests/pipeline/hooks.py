"""A webhook on loopback."""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer


@contextmanager
def webhook(monkeypatch, refusals=0):
    """Yields the alerts that it accepts. It answers the first `refusals` with 429."""
    heard, answers = [], [429] * refusals

    class Hook(BaseHTTPRequestHandler):
        def do_POST(self):
            alert = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            if not answers:
                heard.append(alert)
            self.send_response(answers.pop() if answers else 204)
            self.end_headers()

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Hook) as server, monkeypatch.context() as settings:
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        settings.setenv("MIXRFORMER_WEBHOOK_URL", f"http://127.0.0.1:{server.server_port}/t0ken")
        try:
            yield heard
        finally:
            server.shutdown()
