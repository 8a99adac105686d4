"""A proxy in front of a real server. It can speak TLS, demand credentials, and interfere with replies."""

import ssl
import subprocess
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx
from msgspec.structs import replace


def configured(settings, **changes):
    return replace(settings, elasticsearch=replace(settings.elasticsearch, **changes))


def server_of(settings):
    """For looking at the server, and harming an index, behind the engine's back."""
    hooks = {"response": [httpx.Response.raise_for_status]}
    return httpx.Client(
        base_url=settings.elasticsearch.url, trust_env=False, verify=False, timeout=60, event_hooks=hooks
    )


def indices(settings):
    with server_of(settings) as server:
        return sorted(server.get(f"/{settings.elasticsearch.index_prefix}*/_alias").json())


def make_certificate(folder):
    """A self-signed certificate for 127.0.0.1, and its key."""
    certificate, key = folder / "certificate.pem", folder / "key.pem"
    subject = "-subj", "/CN=test", "-addext", "subjectAltName=IP:127.0.0.1"
    command = "openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", *subject
    subprocess.run([*command, "-keyout", key, "-out", certificate], check=True, capture_output=True)
    return certificate, key


@contextmanager
def proxy(upstream, interfere=lambda path, forward: forward(), certificate=None, authorization=None):
    """Yields its address. `interfere` returns the reply, or None to drop the connection."""

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"
        disable_nagle_algorithm = True

        def answer(self):
            body = self.rfile.read(int(self.headers.get("content-length", 0)))
            headers = {
                name: self.headers[name] for name in ("accept", "content-type") if name in self.headers
            }
            if authorization and self.headers["authorization"] != authorization:
                reason = f"refused {self.headers['authorization']}"
                reply = httpx.Response(401, json={"error": {"type": "security_exception", "reason": reason}})
            else:
                reply = interfere(
                    self.path, lambda: client.request(self.command, self.path, content=body, headers=headers)
                )
            self.close_connection = reply is None
            if reply is not None:
                self.send_response(reply.status_code)
                self.send_header("content-length", len(reply.content))
                for name in {"content-type", "x-elastic-product"} & set(reply.headers):
                    self.send_header(name, reply.headers[name])
                self.end_headers()
                self.wfile.write(reply.content)

        do_GET = do_POST = do_PUT = do_DELETE = answer

        def log_message(self, *_):
            pass

    with (
        httpx.Client(base_url=upstream, trust_env=False, verify=False, timeout=60) as client,
        ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server,
    ):
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(*certificate)
            server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield f"{'https' if certificate else 'http'}://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
