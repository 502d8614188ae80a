"""Making a workspace from the installed package."""

from importlib.resources import files
from pathlib import Path

from mixrformer.errors import UserError
from mixrformer.orchestration.tracking import link_code
from mixrformer.workspace import Workspace

FORMAT_MARK = "format-2"
"""In the state folder of a workspace that needs no migration."""
FILES = {
    "dvc.yaml": "dvc.yaml.in",
    "params.yaml": "params.yaml.in",
    "data.dvc": "data.dvc.in",
    ".dvc/config": "dvc-config.in",
    ".dvc/.gitignore": "dvc-gitignore.in",
    ".dvcignore": "dvcignore.in",
    ".gitignore": "gitignore.in",
}


def template(name: str) -> str:
    return files("mixrformer").joinpath("templates", "workspace", FILES[name]).read_text("utf-8")


def create_workspace(root: Path) -> None:
    """A `data/` that is already there is kept."""
    for name in ("dvc.yaml", "params.yaml", "data.dvc", ".dvc"):
        if (root / name).exists():
            raise UserError(f"{root / name} exists already. Choose another folder.")
    (root / "data").mkdir(parents=True, exist_ok=True)
    (root / ".dvc").mkdir()
    for name in FILES:
        with (root / name).open("a", encoding="utf-8", newline="") as file:
            file.write(("\n" if file.tell() else "") + template(name))
    ensure_git(root)
    link_code(Workspace(root))
    Workspace(root).state(FORMAT_MARK).touch()


def ensure_git(root: Path) -> None:
    """DVC wants a repository, and its experiments a commit. Neither needs git installed."""
    if any((folder / ".git").exists() for folder in (root, *root.parents)):
        return
    from dulwich import porcelain

    author = b"MixRformer <mixrformer@localhost>"
    with porcelain.init(str(root)) as repository:
        worktree = repository.get_worktree()
        worktree.stage([name for name in FILES if (root / name).exists()])
        worktree.commit(b"Start the workspace", committer=author, author=author, sign=False)
