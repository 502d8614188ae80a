"""A team's database and object store on loopback: PostgreSQL, and SeaweedFS for S3."""

import json
import os
import shutil
import tempfile
from contextlib import contextmanager, suppress

from mixrformer.orchestration.servers import free_port
from tests.processes import answers, running, shell, wait_until

SECRET = "s3cr3t-of-this-test"
KEYS = {"AWS_ACCESS_KEY_ID": "team", "AWS_SECRET_ACCESS_KEY": SECRET}


@contextmanager
def postgres(log):
    """It refuses to run as root."""
    user = ["setpriv", "--reuid=nobody", "--regid=nogroup", "--clear-groups"] * (os.geteuid() == 0)
    with tempfile.TemporaryDirectory() as folder:
        if user:
            shutil.chown(folder, "nobody")
        shell(folder, *user, shutil.which("initdb"), "-D", "db", "-U", "team", "-A", "trust")
        port = free_port()
        options = "-D", "db", "-h", "127.0.0.1", "-p", port, "-k", folder
        with running(folder, log, *user, shutil.which("postgres"), *options) as server:
            wait_until(lambda: "ready to accept" in log.read_text())
            yield f"postgresql+psycopg://team@127.0.0.1:{port}/postgres"
            server.terminate()
            server.wait()


@contextmanager
def s3(folder):
    import boto3
    from botocore.exceptions import BotoCoreError, ClientError

    (folder / "s3").mkdir()
    keys = [{"accessKey": "team", "secretKey": SECRET}]
    identity = {"name": "team", "credentials": keys, "actions": ["Admin", "Read", "Write", "List"]}
    (folder / "s3.json").write_text(json.dumps({"identities": [identity]}))
    ports = {
        f"{p}.port{kind}": free_port()
        for p in ("master", "volume", "filer", "s3")
        for kind in ("", ".grpc")
    }
    options = [f"-{name}={port}" for name, port in ports.items()]
    options += ["-dir=s3", "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-s3", "-s3.config=s3.json"]
    options += ["-master.volumeSizeLimitMB=100", "-volume.max=50", "-master.telemetry=false"]
    options += ["-s3.port.iceberg=0"]
    url = f"http://127.0.0.1:{ports['s3.port']}"

    def bucket_made():
        with suppress(BotoCoreError, ClientError):
            keys = {name.lower(): value for name, value in KEYS.items()}
            client = boto3.client("s3", "us-east-1", endpoint_url=url, **keys)
            return client.create_bucket(Bucket="team")

    with running(folder, folder / "s3.log", "weed", "server", *options):
        wait_until(lambda: answers(ports["s3.port"]))
        wait_until(bucket_made)
        yield url
