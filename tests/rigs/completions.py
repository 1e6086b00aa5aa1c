"""An OpenAI-style server on loopback whose replies a test scripts, down to their framing."""

import contextlib
import json
import ssl
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

STREAM = b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\n"
DONE = b"data: [DONE]\n\n"


def event(**members):
    return b"data: " + json.dumps(members).encode() + b"\n\n"


def token(text="a"):
    return event(choices=[{"delta": {"content": text}, "finish_reason": None}])


def usage(tokens):
    return event(choices=[], usage={"prompt_tokens": 7, "completion_tokens": tokens})


def chunked(*pieces, whole=True):
    yield STREAM + b"Transfer-Encoding: chunked\r\n\r\n"
    for piece in pieces:
        yield b"%x\r\n%s\r\n" % (len(piece), piece)
    yield b"0\r\n\r\n" if whole else None


def sized(status, body):
    yield b"HTTP/1.1 %d X\r\nContent-Length: %d\r\n\r\n%s" % (status, len(body), body)


def healthy(request):
    count = request.json["max_tokens"]
    return chunked(token(None), *[token()] * count, usage(count), DONE)


class Server(ThreadingHTTPServer):
    request_queue_size = 256

    def handle_error(self, *_):
        """A client that hangs up, or refuses the certificate, is part of some tests."""


class Completions:
    """`answer(request)` yields bytes to send, or None to hang up. With `tls_folder` it serves
    HTTPS, and `ca_file` is its certificate."""

    def __init__(self, answer=healthy, tls_folder=None):
        self.requests = requests = []
        lock = threading.Lock()

        class Handler(BaseHTTPRequestHandler):
            protocol_version = "HTTP/1.1"
            disable_nagle_algorithm = True

            def do_POST(self):
                body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
                request = SimpleNamespace(path=self.path, headers=self.headers, json=body)
                with lock:
                    request.number, request.client = len(requests), self.client_address
                    requests.append(request)
                for piece in answer(request):
                    if piece is None:
                        return self.hang_up()
                    self.wfile.write(piece)

            def hang_up(self):
                self.close_connection = True
                if tls_folder:
                    self.connection.setblocking(False)
                    with contextlib.suppress(OSError):
                        self.connection.unwrap()

        self.server = Server(("127.0.0.1", 0), Handler)
        self.url = f"{'https' if tls_folder else 'http'}://127.0.0.1:{self.server.server_port}"
        self.ca_file = tls_folder and self.serve_tls(tls_folder)
        threading.Thread(target=self.server.serve_forever, args=(0.02,), daemon=True).start()

    def serve_tls(self, folder):
        certificate, key = folder / "server.crt", folder / "server.key"
        make = "openssl req -x509 -newkey ed25519 -nodes -subj /CN=test -days 1"
        names = ["-addext", "subjectAltName=IP:127.0.0.1", "-out", certificate, "-keyout", key]
        subprocess.run([*make.split(), *names], check=True, capture_output=True)
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(certificate, key)
        self.server.socket = context.wrap_socket(
            self.server.socket, server_side=True, do_handshake_on_connect=False
        )
        return certificate

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.server.shutdown()
        self.server.server_close()
