"""Kafka, OAuth, Redis, Sentinel and Cluster on loopback, with TLS and fresh passwords."""

import base64
import json
import secrets
import ssl
import subprocess
import threading
import time
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qsl, unquote_plus

import redis

from tests.clusters import Cluster, ask
from tests.servers import REDIS_SERVER, KafkaServer, Process, free_port

PASSWORDS = {
    name: secrets.token_hex(12)
    for name in ("kafka", "oauth", "redis", "sentinel", "token", "wrong")
}


def leaks(text):
    """The names of the passwords that this text gives away."""
    return [name for name, password in PASSWORDS.items() if password in text]


class Certificates:
    """An authority, its certificate for some hosts, and an authority that has signed nothing."""

    def __init__(self, folder, names="IP:127.0.0.1"):
        self.host = names.split(",")[0].partition(":")[2]
        self.ca, self.other_ca = folder / "ca.crt", folder / "other.crt"
        self.cert, self.key = folder / "host.crt", folder / "host.key"
        authority = "-addext basicConstraints=critical,CA:TRUE -addext keyUsage=keyCertSign"
        signed = f"-addext subjectAltName={names} -CA ca.crt -CAkey ca.key"
        (folder / "bare.cnf").write_text("[req]\ndistinguished_name=name\n[name]\n")
        for name, options in (("ca", authority), ("other", authority), ("host", signed)):
            request = (
                "openssl req -x509 -config bare.cnf -newkey ec -pkeyopt ec_paramgen_curve:P-256 "
                f"-nodes -days 2 -subj /CN={name} -keyout {name}.key -out {name}.crt {options}"
            )
            subprocess.run(request.split(), cwd=folder, check=True, capture_output=True)


class SecureKafka(KafkaServer):
    """`address` takes SASL over TLS, and `mutual_address` takes a client's certificate.

    The user `writer` has only the rights that a test grants. Tokens need the scope `kafka`.
    """

    def __init__(self, folder, certificates):
        port, mutual_port = free_port(), free_port()
        self.mutual_address = f"127.0.0.1:{mutual_port}"
        keystore = folder / "keystore.pem"
        keystore.write_text(certificates.key.read_text() + certificates.cert.read_text())
        listeners = f"SASL_SSL://127.0.0.1:{port},SSL://{self.mutual_address}"
        modules = "org.apache.kafka.common.security"
        properties = f"""
            listeners={listeners},CONTROLLER://127.0.0.1:@CONTROLLER@
            inter.broker.listener.name=SSL
            listener.security.protocol.map=SASL_SSL:SASL_SSL,SSL:SSL,CONTROLLER:PLAINTEXT
            ssl.keystore.type=PEM
            ssl.keystore.location={keystore}
            ssl.truststore.type=PEM
            ssl.truststore.location={certificates.ca}
            listener.name.ssl.ssl.client.auth=required
            authorizer.class.name=org.apache.kafka.metadata.authorizer.StandardAuthorizer
            super.users=User:streamrec;User:scram;User:CN=host;User:ANONYMOUS
            sasl.enabled.mechanisms=PLAIN,SCRAM-SHA-512,OAUTHBEARER
            listener.name.sasl_ssl.oauthbearer.connections.max.reauth.ms=3600000
            listener.name.sasl_ssl.oauthbearer.sasl.jaas.config=\
                {modules}.oauthbearer.OAuthBearerLoginModule required \
                unsecuredLoginStringClaim_sub="broker" unsecuredValidatorRequiredScope="kafka";
            listener.name.sasl_ssl.plain.sasl.jaas.config={modules}.plain.PlainLoginModule \
                required user_streamrec="{PASSWORDS["kafka"]}" user_writer="{PASSWORDS["kafka"]}";
            listener.name.sasl_ssl.scram-sha-512.sasl.jaas.config={modules}.scram.ScramLoginModule \
                required;
        """
        super().__init__(folder, properties, port)
        self.wait_for_port(mutual_port)


def unsigned_token(scope="kafka", seconds=3_600):
    """A JWT for the user `streamrec`, as Kafka's unsecured validator takes it."""
    claims = {"sub": "streamrec", "scope": scope, "exp": time.time() + seconds}
    parts = (json.dumps(part).encode() for part in ({"alg": "none"}, claims))
    return "".join(base64.urlsafe_b64encode(part).decode().rstrip("=") + "." for part in parts)


class TokenServer(HTTPServer):
    """OAuth's client-credentials grant over TLS. `answer` replaces its status and body."""

    CLIENT = ("site:feeds", f"{PASSWORDS['oauth']}+/%")

    def __init__(self, certificates):
        super().__init__(("127.0.0.1", 0), _TokenRequest)
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(certificates.cert, certificates.key)
        self.socket = context.wrap_socket(self.socket, server_side=True)
        self.url = f"https://127.0.0.1:{self.server_port}/token"
        self.issued, self.life_seconds, self.answer = [], 3_600, None
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def grant(self, client, form):
        if client != self.CLIENT or form["grant_type"] != "client_credentials":
            return 401, {"error": "invalid_client", "error_description": str(client)}
        self.issued.append(unsigned_token(form.get("scope", "other"), self.life_seconds))
        return 200, {"access_token": self.issued[-1], "expires_in": self.life_seconds}

    def kill(self):
        self.shutdown()
        self.server_close()


class _TokenRequest(BaseHTTPRequestHandler):
    def do_POST(self):
        form = dict(parse_qsl(self.rfile.read(int(self.headers["Content-Length"])).decode()))
        basic = base64.b64decode(self.headers["Authorization"].removeprefix("Basic ")).decode()
        client = tuple(map(unquote_plus, basic.split(":", 1)))
        status, answer = self.server.answer or self.server.grant(client, form)
        self.send_response(status)
        self.send_header("Content-Length", str(len(body := json.dumps(answer).encode())))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


class SecureRedis(Process):
    """A server with no plain port. `lines` are added to its configuration."""

    def __init__(self, folder, certificates, *lines, is_sentinel=False, program=REDIS_SERVER):
        folder.mkdir()
        self.port = free_port()
        self.address = f"{certificates.host}:{self.port}"
        password = PASSWORDS["sentinel" if is_sentinel else "redis"]
        lines = [
            f"bind 127.0.0.1\nport 0\ntls-port {self.port}\ndir {folder}\nrequirepass {password}",
            f"tls-cert-file {certificates.cert}\ntls-key-file {certificates.key}",
            f"tls-ca-cert-file {certificates.ca}\ntls-auth-clients no\ntls-replication yes",
            "" if is_sentinel else f'save ""\nmasterauth {password}\nrepl-diskless-sync-delay 0',
            *lines,
        ]
        (folder / "redis.conf").write_text("\n".join(lines))
        command = [program, folder / "redis.conf", *["--sentinel"] * is_sentinel]
        super().__init__(command, folder / "redis.log")
        self.client = redis.Redis.from_url(
            f"rediss://{self.address}", password=password, ssl_ca_certs=certificates.ca, protocol=2
        )
        self.wait_for_port(self.port)

    def kill(self):
        self.client.close()
        super().kill()


class SecureCluster(Cluster):
    """Its nodes announce the first host of their certificate, and have no plain port."""

    def __init__(self, folder, count, certificates, **layout):
        self.certificates = certificates
        super().__init__(folder, count, **layout)

    def _launch(self):
        folder, bus_port = self.folder / f"node-{len(self.nodes)}", free_port()
        names, values = self.options[::2], self.options[1::2]
        node = SecureRedis(
            folder,
            self.certificates,
            *(f"{name[2:]} {value}" for name, value in zip(names, values, strict=True)),
            f"cluster-port {bus_port}\ntls-cluster yes\nnotify-keyspace-events Km",
            f"cluster-announce-hostname {self.certificates.host}",
            "cluster-preferred-endpoint-type hostname",
            program=self.program,
        )
        self.nodes.append(node)
        node.url, node.raw = f"rediss://{node.address}", node.client
        node.bus_port, node.id = bus_port, ask(node, "MYID").decode()
        return node


def start_sentinel(folder, certificates, primary, quorum):
    """It knows the primary as the service `Feeds`."""
    return SecureRedis(
        folder,
        certificates,
        f"sentinel monitor Feeds 127.0.0.1 {primary.port} {quorum}",
        f"sentinel auth-pass Feeds {PASSWORDS['redis']}",
        "sentinel down-after-milliseconds Feeds 2000",
        "sentinel failover-timeout Feeds 4000",
        is_sentinel=True,
    )
