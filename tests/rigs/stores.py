"""Real PostgreSQL, and moto in place of AWS, on loopback."""

import json
import os
import socket
import subprocess
import urllib.request
import uuid

from rigs.old_stores import query_postgres
from rigs.product import CACHE, SERVERS, free_port, wait_until


class Postgres:
    BIN = next(SERVERS.glob("usr/lib/postgresql/*/bin"), None)
    # It refuses to run as root, which a user namespace lets root seem not to be.
    UNPRIVILEGED = ["unshare", "--map-user=65534", "--map-group=65534"] * (os.geteuid() == 0)

    @classmethod
    def why_unavailable(cls):
        if cls.BIN is None:
            return "PostgreSQL is not unpacked; run scripts/unpack-servers postgresql"
        if subprocess.run([*cls.UNPRIVILEGED, "true"], capture_output=True).returncode != 0:
            return "root cannot run PostgreSQL without a user namespace"
        return None

    def __init__(self, folder):
        self.data, self.port = folder / "data", free_port()
        self.tool("initdb", "-D", self.data, "-U", "gate", "-A", "trust", "-N", "--locale=C")
        self.used = 0
        self.start()

    def tool(self, name, *arguments, **options):
        command = [*self.UNPRIVILEGED, self.BIN / name, *arguments]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL, **options)

    def start(self):
        settings = f"-p {self.port} -k '' -c listen_addresses=127.0.0.1"
        self.tool("pg_ctl", "-D", self.data, "-w", "-l", self.data / "log", "-o", settings, "start")

    def stop(self):
        """As in a crash, with no checkpoint."""
        self.tool("pg_ctl", "-D", self.data, "-w", "-m", "immediate", "stop")

    def pids(self):
        leader = (self.data / "postmaster.pid").read_text().split()[0]
        children = subprocess.check_output(["pgrep", "-P", leader], text=True).split()
        return [int(pid) for pid in (leader, *children)]

    def new_store(self):
        self.used += 1
        server = f"postgresql://gate@127.0.0.1:{self.port}"
        query_postgres(f"{server}/postgres", f"CREATE DATABASE d{self.used}")
        return f"{server}/d{self.used}"

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop()


class Moto:
    SERVER = CACHE / "moto/bin/moto_server"

    @classmethod
    def why_unavailable(cls):
        return None if cls.SERVER.exists() else "moto is missing; run scripts/install-rigs"

    def __init__(self):
        port = free_port()
        self.url = f"http://127.0.0.1:{port}"
        self.environment = {
            "AWS_ENDPOINT_URL": self.url,
            "AWS_REGION": "us-east-1",
            "AWS_ACCESS_KEY_ID": "test",
            "AWS_SECRET_ACCESS_KEY": "test",
            "AWS_EC2_METADATA_DISABLED": "true",
        }
        self.process = subprocess.Popen(
            [self.SERVER, "-H", "127.0.0.1", "-p", str(port)],
            env=self.environment,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )

        def listening():
            with socket.socket() as probe:
                return probe.connect_ex(("127.0.0.1", port)) == 0

        wait_until(listening, "moto", 60)

    def dynamodb(self, operation, request):
        headers = {
            "X-Amz-Target": f"DynamoDB_20120810.{operation}",
            "Content-Type": "application/x-amz-json-1.0",
            "Authorization": "AWS4-HMAC-SHA256 Credential=a/20260101/us-east-1/dynamodb/a",
        }
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with opener.open(
            urllib.request.Request(self.url, json.dumps(request).encode(), headers)
        ) as reply:
            return json.load(reply)

    def new_store(self):
        name, keys = uuid.uuid4().hex, {"grp": "HASH", "name": "RANGE"}
        table = {
            "TableName": name,
            "BillingMode": "PAY_PER_REQUEST",
            "KeySchema": [{"AttributeName": key, "KeyType": kind} for key, kind in keys.items()],
            "AttributeDefinitions": [{"AttributeName": key, "AttributeType": "S"} for key in keys],
        }
        self.dynamodb("CreateTable", table)
        return f"dynamodb://{name}"

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()
