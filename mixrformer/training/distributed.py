"""Training on several GPUs or machines: launching torchrun, and what each process runs."""

import os
import shlex
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path

import torch
import torch.distributed as dist

from mixrformer.errors import UserError, plain_errors
from mixrformer.model.devices import choose_device
from mixrformer.training.loop import TrainingJob, read_checkpoint, save, train
from mixrformer.training.progress import History, Progress
from mixrformer.training.recipes import Recipe

_JOB, _RESULT = "job.pt", "result.pt"
_POLL_SECONDS = 10


def train_with_torchrun(
    job: TrainingJob,
    device: str,
    checkpoint: Path,
    report: Callable[[History], None],
    arguments: str,
) -> Progress:
    """As `train`. The processes share the checkpoint's folder; only this one reports."""
    contents = vars(job) | {"recipe": asdict(job.recipe)}
    torch.save({"job": contents, "device": device}, checkpoint.with_name(_JOB))
    command = [sys.executable, "-m", "torch.distributed.run", *shlex.split(arguments)]
    process = subprocess.Popen([*command, "-m", __name__, str(checkpoint)])
    try:
        while process.poll() is None:
            with suppress(subprocess.TimeoutExpired):
                process.wait(_POLL_SECONDS)
            if saved := read_checkpoint(checkpoint, job.key):
                report(saved["progress"]["history"])
    finally:
        process.terminate()  # torchrun passes it on to its processes.
        process.wait()
    if process.returncode:
        raise UserError("torchrun failed, as it says above. Check MIXRFORMER_TORCHRUN.")
    return Progress(**torch.load(checkpoint.with_name(_RESULT), weights_only=True))


def _work(checkpoint: Path) -> None:
    sent = torch.load(checkpoint.with_name(_JOB), weights_only=True, mmap=True)
    job = TrainingJob(**sent["job"] | {"recipe": Recipe.from_dict(sent["job"]["recipe"])})
    device = torch.device("cpu")
    if choose_device(sent["device"]).type == "cuda":
        device = torch.device("cuda", int(os.environ["LOCAL_RANK"]))
        torch.cuda.set_device(device)
    dist.init_process_group("nccl" if device.type == "cuda" else "gloo")
    try:
        result = train(job, device, checkpoint)
        if dist.get_rank() == 0:
            save(checkpoint.with_name(_RESULT), vars(result))
    finally:
        dist.destroy_process_group()


if __name__ == "__main__":
    with plain_errors():
        _work(Path(sys.argv[1]))
