"""A worker's /metrics and /health, answered from a thread so that a stuck loop still shows."""

import json
import threading
from http.server import ThreadingHTTPServer
from typing import Any

from prometheus_client import CollectorRegistry, MetricsHandler

from streamrec.monitoring.health import Health


def serve_probes(host: str, port: int, health: Health, registry: CollectorRegistry) -> int:
    """Start answering, and return the port. Only a stall fails the check: a restart may end one."""
    metrics: Any = MetricsHandler.factory(registry)

    class Handler(metrics):  # type: ignore[misc]
        def do_GET(self) -> None:
            if self.path.startswith("/metrics"):
                super().do_GET()
            elif self.path == "/health":
                stalled = health.stalled()
                self.send_response(503 if stalled else 200)
                self.send_header("Content-Type", "application/json")
                self.end_headers()
                self.wfile.write(
                    json.dumps({"stalled": stalled, "problems": health.problems()}).encode()
                )
            else:
                self.send_error(404)

    server = ThreadingHTTPServer((host, port), Handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return server.server_port
