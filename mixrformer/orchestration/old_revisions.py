"""Guarding `data/` against commits and experiments whose `data.dvc` caches it.

Under such a file, DVC deletes whatever it does not expect in `data/`. It reads each `.dvcignore`
on its way there first, and stops at one that it cannot parse. The guard is such a file, in a
hidden folder that today's `.dvcignore` has DVC pass over, and an old one does not.
"""

from contextlib import suppress

from mixrformer.files import write_text
from mixrformer.workspace import Workspace

_GUARD = ".guard/.dvcignore"
_STOP = (
    "This data.dvc would let DVC delete your dives. First make it safe with: mixrformer run \\\n"
)
_HOOK = f"""#!/bin/sh
# From MixRformer. Stops DVC when an old data.dvc is checked out without its own .dvcignore.
test -f data/{_GUARD} || exit 0
if grep -qs 'cache: false' data.dvc; then rm -f data/.dvcignore; else cp data/{_GUARD} data/; fi
"""


def set_guard(workspace: Workspace) -> None:
    guard, hook = workspace.data / _GUARD, workspace.root / ".git/hooks/post-checkout"
    if workspace.data.is_dir() and not guard.exists():
        with suppress(PermissionError):  # Then DVC cannot delete there either.
            write_text(guard, _STOP)
    if (workspace.root / ".git").is_dir() and not hook.exists():
        write_text(hook, _HOOK)
        hook.chmod(0o755)


def stand_down(workspace: Workspace) -> None:
    """Take away the hook's copy of the guard, now that `data.dvc` is safe."""
    copy = workspace.data / ".dvcignore"
    if copy.is_file() and copy.read_bytes() == _STOP.encode():
        copy.unlink()
