"""A real llama-server on loopback, with a model of random weights that only writes letters."""

import array
import math
import os
import random
import shutil
import socket
import string
import struct
import subprocess
import time
import urllib.request
from pathlib import Path

CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "assay"
ALIGNMENT = 32
# GGUF's codes for the types of values, and for the kinds of tokens.
UINT32, INT32, FLOAT32, STRING, ARRAY = 4, 5, 6, 8, 9
NORMAL, UNKNOWN, CONTROL, BYTE = 1, 2, 3, 6
SPECIAL = {"<unk>": UNKNOWN, "<s>": CONTROL, "</s>": CONTROL}
UNSPOKEN = SPECIAL | {f"<0x{byte:02X}>": BYTE for byte in range(256)}
TOKENS = UNSPOKEN | {"\u2581" + letter: NORMAL for letter in string.ascii_lowercase}


def encoded(kind: int, value: object) -> bytes:
    if isinstance(value, str):
        return struct.pack("<Q", len(value.encode())) + value.encode()
    return struct.pack({UINT32: "<I", INT32: "<i", FLOAT32: "<f"}[kind], value)


def setting(name: str, kind: int, value: object) -> bytes:
    if isinstance(value, list):
        items = b"".join(encoded(kind, item) for item in value)
        return encoded(STRING, name) + struct.pack("<IIQ", ARRAY, kind, len(value)) + items
    return encoded(STRING, name) + struct.pack("<I", kind) + encoded(kind, value)


def padded(data: bytes) -> bytes:
    return data + bytes(-len(data) % ALIGNMENT)


def write_model(path: Path, width: int) -> None:
    settings = [
        setting("general.architecture", STRING, "llama"),
        setting("llama.context_length", UINT32, 2048),
        setting("llama.embedding_length", UINT32, width),
        setting("llama.feed_forward_length", UINT32, 2 * width),
        setting("llama.block_count", UINT32, 1),
        setting("llama.attention.head_count", UINT32, width // 32),
        setting("llama.attention.layer_norm_rms_epsilon", FLOAT32, 1e-5),
        setting("tokenizer.ggml.model", STRING, "llama"),
        setting("tokenizer.ggml.tokens", STRING, list(TOKENS)),
        setting("tokenizer.ggml.token_type", INT32, list(TOKENS.values())),
        setting("tokenizer.ggml.scores", FLOAT32, [0.0] * len(TOKENS)),
    ]
    shapes = {
        **{name: [width, len(TOKENS)] for name in ("token_embd", "output")},
        **{name: [width] for name in ("output_norm", "blk.0.attn_norm", "blk.0.ffn_norm")},
        **{f"blk.0.attn_{part}": [width, width] for part in ("q", "k", "v", "output")},
        **{f"blk.0.ffn_{part}": [width, 2 * width] for part in ("gate", "up")},
        "blk.0.ffn_down": [2 * width, width],
    }
    noise = random.Random(1)
    index, data = b"", b""
    for name, shape in shapes.items():
        # With no score for the other tokens, a letter always wins, and each is valid UTF-8.
        silent = width * len(UNSPOKEN) if name == "output" else 0
        weights = [0.0] * silent + [noise.random() - 0.5 for _ in range(math.prod(shape) - silent)]
        index += encoded(STRING, f"{name}.weight")
        index += struct.pack(f"<I{len(shape)}QIQ", len(shape), *shape, 0, len(data))
        data += padded(array.array("f", weights).tobytes())
    head = b"GGUF" + struct.pack("<IQQ", 3, len(shapes), len(settings))
    path.write_bytes(padded(head + b"".join(settings) + index) + data)


class LlamaServer:
    @staticmethod
    def program() -> str | None:
        return shutil.which("llama-server", path=CACHE / "llama/bin") or shutil.which(
            "llama-server"
        )

    @classmethod
    def why_unavailable(cls) -> str | None:
        return None if cls.program() else "no llama-server; run scripts/install-rigs"

    def __init__(self, folder: Path, width: int = 64, slots: int = 4) -> None:
        model, log = folder / "random.gguf", folder / "llama-server.log"
        write_model(model, width)
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        self.url = f"http://127.0.0.1:{port}"
        flags = f"--host 127.0.0.1 --port {port} --threads 1 --parallel {slots} --metrics"
        flags += f" --ctx-size {2048 * slots} --cache-ram 0 --chat-template chatml --offline"
        with log.open("w") as output:
            command = [str(self.program()), "--model", str(model), *flags.split()]
            self.process = subprocess.Popen(command, stdout=output, stderr=output)
        deadline = time.monotonic() + 60
        while not self.ready():
            if self.process.poll() is not None or time.monotonic() > deadline:
                self.process.kill()
                raise RuntimeError(log.read_text())
            time.sleep(0.05)

    def ready(self) -> bool:
        try:
            return "ok" in self.get("/health")
        except OSError:
            return False

    def get(self, path: str) -> str:
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with opener.open(self.url + path, timeout=30) as reply:
            return str(reply.read().decode())

    def counter(self, name: str) -> int:
        """One of the server's own totals, such as tokens_predicted_total."""
        return int(float(self.get("/metrics").split(f"\nllamacpp:{name} ")[1].split()[0]))

    def __enter__(self) -> "LlamaServer":
        return self

    def __exit__(self, *_: object) -> None:
        self.process.kill()
        self.process.wait()
