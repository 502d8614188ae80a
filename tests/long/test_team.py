"""A team's stack on loopback: PostgreSQL, S3 (SeaweedFS), MLflow, Prefect and two clones."""

import json
import os
import shutil
import tempfile
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import numpy as np
import pytest

from mixrformer import Enhancer
from mixrformer.pipeline.processes import free_port
from tests.long.servers import mlflow_server, running
from tests.making import load, scene
from tests.processes import answers, shell, wait_until

SECRET = "s3cr3t-of-this-test"
KEYS = {"AWS_ACCESS_KEY_ID": "team", "AWS_SECRET_ACCESS_KEY": SECRET}
KEYS |= {"AWS_DEFAULT_REGION": "us-east-1", "AWS_EC2_METADATA_DISABLED": "true"}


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
            return boto3.client("s3", endpoint_url=url).create_bucket(Bucket="team")

    with running(folder, folder / "s3.log", "weed", "server", *options):
        wait_until(lambda: answers(ports["s3.port"]))
        wait_until(bucket_made)
        yield url


def test_one_clone_pushes_a_worker_promotes_and_the_first_enhances(
    workspace, tmp_path, prefect_url, monkeypatch
):
    if not (shutil.which("initdb") and shutil.which("weed")):
        pytest.fail("This needs PostgreSQL and SeaweedFS on PATH: see docs/teams.md")
    author = {
        f"GIT_{who}_{what}": "test" for who in ("AUTHOR", "COMMITTER") for what in ("NAME", "EMAIL")
    }
    for name, value in (author | KEYS).items():
        monkeypatch.setenv(name, value)
    with ExitStack() as stack:
        database, store = (
            stack.enter_context(postgres(tmp_path / "pg.log")),
            stack.enter_context(s3(tmp_path)),
        )
        server = mlflow_server(
            tmp_path, free_port(), database, "s3://team/mlflow", MLFLOW_S3_ENDPOINT_URL=store
        )
        settings = KEYS | {
            "MLFLOW_TRACKING_URI": stack.enter_context(server),
            "PREFECT_API_URL": prefect_url,
        }
        for name in KEYS:
            monkeypatch.delenv(name)  # From here on, only .env has them.
        env_file = "".join(f"{name}={value}\n" for name, value in settings.items())

        def push(message):
            for command in (
                ("add", "-A"),
                ("commit", "-m", message),
                ("push", "-u", "origin", "HEAD"),
            ):
                shell(workspace, "git", *command)

        Path(".env").write_text(env_file)
        shell(workspace, "dvc", "remote", "add", "-d", "team", "s3://team/dvc")
        shell(workspace, "dvc", "remote", "modify", "team", "endpointurl", store)
        shell(tmp_path, "git", "clone", "--bare", workspace, "origin.git")
        shell(workspace, "git", "remote", "add", "origin", tmp_path / "origin.git")
        push("Name the remote")

        shell(tmp_path, "git", "clone", "origin.git", "worker")
        worker = tmp_path / "worker"
        (worker / ".env").write_text(env_file + "MIXRFORMER_WORK_POOL=gpu\n")
        api = {"PREFECT_API_URL": prefect_url}
        shell(worker, "prefect", "work-pool", "create", "gpu", "--type", "process", **api)
        assert "work pool gpu" in shell(worker, "mixrformer", "schedule", "--every", "15s")
        log = tmp_path / "worker.log"
        stack.enter_context(
            running(worker, log, "prefect", "worker", "start", "--pool", "gpu", **api)
        )

        shell(workspace, "dvc", "add", "data")
        shell(workspace, "dvc", "push", "data.dvc", **KEYS)
        push("Add a dive")
        wait_until(lambda: "24 files enhanced" in log.read_text())
        assert "Version 1 was promoted" in log.read_text()

        assert "With version 1" in shell(
            workspace, "mixrformer", "enhance", "data/reef/raw", "-o", tmp_path / "out"
        )
        shell(workspace, "mixrformer", "export", "-o", tmp_path / "m.safetensors")
        expected = Enhancer.load(tmp_path / "m.safetensors")(scene(3)[0])
        assert np.array_equal(load(tmp_path / "out/3.png"), expected)
        assert not any((clone / "mlflow.db").exists() for clone in (workspace, worker))

        shell(
            tmp_path, "git", "clone", "origin.git", "third"
        )  # A clone pulls, and simulates nothing.
        (tmp_path / "third/.env").write_text(env_file)
        text = shell(tmp_path / "third", "mixrformer", "run", "--demo")
        assert "Nothing new to train" in text
        assert [dive.name for dive in (tmp_path / "third/data").iterdir()] == ["reef"]

        told = log.read_text() + text + shell(workspace, "git", "log", "-p")
        assert SECRET not in told + shell(workspace, "mixrformer", "models", "--json")
