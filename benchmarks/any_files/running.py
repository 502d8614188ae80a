"""Running `mixrformer enhance` on a folder, and collecting what it says of each file."""

import csv
import json
import os
import re
import shutil
import signal
import subprocess
import tempfile
from dataclasses import asdict, dataclass, field
from pathlib import Path

_SECONDS_TO_START = 600
_SECONDS_PER_FILE = 30


@dataclass
class Statement:
    """What the command says of one file."""

    outcome: str
    detail: str = ""


@dataclass
class Run:
    """Files are known by their paths relative to the folder."""

    statements: dict[str, Statement] = field(default_factory=dict)
    tracebacks: dict[str, str] = field(default_factory=dict)
    early_ends: dict[str, str] = field(default_factory=dict)
    disagreements: dict[str, str] = field(default_factory=dict)
    """Where the report, the terminal and the exit status tell different stories."""

    def save(self, path: Path) -> None:
        path.write_text(json.dumps(asdict(self), indent=1))

    @classmethod
    def load(cls, path: Path) -> Run:
        saved = json.loads(path.read_text())
        statements = {name: Statement(**said) for name, said in saved.pop("statements").items()}
        return cls(statements, **saved)


def names_in(folder: Path) -> list[str]:
    return sorted(str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file())


def find_results(names: list[str], out: Path) -> dict[str, Path]:
    """Each original's result: the file of its name, or of its name and one more suffix."""
    originals, results = set(names), {}
    for name in names_in(out):
        original = name if name in originals else str(Path(name).with_suffix(""))
        if original in originals:
            results[original] = out / name
    return results


class Runner:
    def __init__(self, command: list[str], out: Path, remove_location: bool) -> None:
        self.command, self.out, self.run = [*command, "enhance"], out, Run()
        usage = subprocess.check_output([*self.command, "--help"], text=True)
        self.has_report = "--report" in usage
        self.options = ["-o", str(out), "--model", "starter"]
        if "--source" in usage:
            self.options += ["--source", "both"]
        if remove_location:
            self.options.append("--remove-location")

    def enhance(self, folder: Path) -> Run:
        """If the batch ends early, the files left are tried in ever smaller batches."""
        names = names_in(folder)
        if ending := self._batch(folder, names):
            self._in_halves(folder, self._without_results(names))
            if not self.run.early_ends:
                self.run.early_ends["the whole folder"] = ending
        return self.run

    def _in_halves(self, folder: Path, names: list[str]) -> None:
        middle = len(names) // 2
        for half in filter(None, (names[:middle], names[middle:])):
            # A folder again, since a file that is named itself may be treated otherwise.
            with tempfile.TemporaryDirectory() as scratch:
                for name in half:
                    Path(scratch, name).parent.mkdir(parents=True, exist_ok=True)
                    shutil.copy2(folder / name, Path(scratch, name))
                ending = self._batch(Path(scratch), half)
            if ending and len(half) == 1:
                self.run.early_ends[half[0]] = ending
            elif ending:
                self._in_halves(folder, self._without_results(half))

    def _without_results(self, names: list[str]) -> list[str]:
        done = find_results(names, self.out)
        return [name for name in names if name not in done]

    def _batch(self, folder: Path, names: list[str]) -> str:
        """Runs the command once. Returns why it ended early, if it did."""
        with tempfile.TemporaryDirectory() as scratch:
            report = Path(scratch, "report.csv")
            reporting = ["--report", str(report)] if self.has_report else []
            status, terminal = _call(
                [*self.command, str(folder), *self.options, *reporting],
                _SECONDS_TO_START + _SECONDS_PER_FILE * len(names),
            )
            rows = _rows(report) if report.exists() else None
        label = names[0] if len(names) == 1 else "the whole folder"
        errors = re.findall(r"^[\w.]+(?:Error|Exception)\b.*", terminal, re.MULTILINE)
        last_line = errors[-1] if errors else terminal.strip().rpartition("\n")[2]
        traceback = "Traceback (most recent call last)" in terminal
        if "no photos or videos" in last_line and not rows:
            return ""
        finished = rows is not None if self.has_report else "The results are in" in terminal
        if status not in (0, 1) or not finished:
            if traceback and len(names) == 1:
                self.run.tracebacks[label] = last_line
            return f"exit status {status}: {last_line}"
        if traceback:
            self.run.tracebacks[label] = terminal[terminal.index("Traceback (most") :][:2000]
        failed = _failures(terminal, folder, names)
        self.run.statements |= {name: Statement("refused", why) for name, why in failed.items()}
        if rows is not None:
            self._take_report(rows, folder, failed)
        if status != bool(failed):
            self.run.disagreements[label] = f"exit status {status} with {len(failed)} refused"
        return ""

    def _take_report(
        self, rows: list[dict[str, str]], folder: Path, failed: dict[str, str]
    ) -> None:
        seen = set()
        for row in rows:
            name = os.path.relpath(row["file"], folder)
            self.run.statements[name] = Statement(row["outcome"], row["detail"])
            if name in seen:
                self.run.disagreements[name] = "it has two rows in the report"
            elif (row["outcome"] == "refused") != (name in failed):
                self.run.disagreements[name] = f"{row['outcome']}, but not so on the terminal"
            elif row["result"] and not Path(row["result"]).exists():
                self.run.disagreements[name] = f"there is no {row['result']}"
            seen.add(name)
        for name in failed.keys() - seen:
            self.run.disagreements[name] = "refused on the terminal, but not in the report"


def _call(command: list[str], seconds: float) -> tuple[int, str]:
    """The exit status and all that was printed. A command that hangs is killed with its workers."""
    with subprocess.Popen(
        command,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        errors="replace",
        start_new_session=True,
    ) as process:
        try:
            terminal, _ = process.communicate(timeout=seconds)
        except (subprocess.TimeoutExpired, KeyboardInterrupt) as reason:
            os.killpg(process.pid, signal.SIGKILL)
            if isinstance(reason, KeyboardInterrupt):
                raise
            terminal = f"{process.communicate()[0]}\nStill running after {seconds} seconds"
    return process.returncode, terminal


def _rows(report: Path) -> list[dict[str, str]]:
    with report.open(newline="", encoding="utf-8-sig", errors="surrogateescape") as file:
        return list(csv.DictReader(file))


def _failures(terminal: str, folder: Path, names: list[str]) -> dict[str, str]:
    """The cause given for each file that the terminal names as failed."""
    causes = {name: terminal.partition(f"Failed: {folder / name}: ")[2] for name in names}
    return {name: cause.partition("\n")[0] for name, cause in causes.items() if cause}
