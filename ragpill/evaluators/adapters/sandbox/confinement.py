"""The commands that start a confined worker: deno for scripts, and bubblewrap for Python."""

import os
import shutil
import site
import sys
from pathlib import Path
from typing import NamedTuple

from ragpill.errors import UsageError
from ragpill.evaluators.adapters.sandbox import is_script

_HERE = Path(__file__).parent
_SCRATCH_BYTES = 64 * 2**20
# Not all of /usr, since containers often keep the project in /usr/src.
_SYSTEM_PATHS = (
    *("/lib", "/lib64", "/usr/lib", "/usr/lib64", "/usr/local/lib"),
    *("/etc/ld.so.cache", "/usr/share/zoneinfo"),
)
_NEVER_UNCONFINED = "ragpill does not run the file unconfined. If you trust it, give it with --evaluators."


class Confinement(NamedTuple):
    command: list[str]
    environment: dict[str, str]
    memory_mb: int
    if_it_cannot_start: str = ""  # advice to add to the error


def confinement_for(file_name: str) -> Confinement:
    """Raises `UsageError` if this machine has no sandbox for the file's language."""
    return _deno() if is_script(Path(file_name)) else _bubblewrap()


def _deno() -> Confinement:
    if os.name != "posix":
        raise UsageError("TypeScript and JavaScript evaluators do not run on Windows. Use WSL.")
    try:
        from deno import find_deno_bin

        deno = find_deno_bin()
    except (ImportError, FileNotFoundError):
        raise UsageError(
            "TypeScript and JavaScript need the extra: pip install '.[sandbox]' in ragpill's folder."
        ) from None
    command = [
        *(deno, "run", "--quiet", "--no-prompt", "--no-config", "--no-lock", "--no-remote", "--no-npm"),
        *("--deny-import", "--v8-flags=--max-old-space-size=512", str(_HERE / "deno_worker.js")),
    ]
    # `localStorage` and `caches` need no permission, so deno gets no folder to keep them in.
    environment = {"DENO_DIR": os.devnull, "TMPDIR": os.devnull, "DENO_NO_UPDATE_CHECK": "1", "NO_COLOR": "1"}
    return Confinement(command, environment, memory_mb=1024)


def _bubblewrap() -> Confinement:
    if sys.platform != "linux":
        raise UsageError(f"the sandbox for Python needs Linux. {_NEVER_UNCONFINED}")
    if not (bwrap := shutil.which("bwrap")):
        raise UsageError(
            "the sandbox for Python needs bubblewrap: apt install bubblewrap, or dnf install bubblewrap. "
            + _NEVER_UNCONFINED
        )
    # A virtual environment may be inside the user's project, or be the project's own folder. So the sandbox
    # sees only the environment's packages, and runs the base interpreter.
    python = Path(getattr(sys, "_base_executable", sys.executable)).resolve()
    folders = [*([site.getusersitepackages()] if site.ENABLE_USER_SITE else []), *site.getsitepackages()]
    packages = [Path(folder).resolve() for folder in folders]
    libraries = [Path(sys.base_prefix, name).resolve() for name in ("lib", sys.platlibdir)]
    command = [
        *(str(Path(bwrap).absolute()), "--unshare-all", "--unshare-user", "--disable-userns"),
        *("--cap-drop", "ALL", "--die-with-parent", "--new-session", "--hostname", "sandbox"),
        *("--dev", "/dev", *_scratch("/dev/shm"), *_scratch("/tmp")),
        *_read_only([python, *libraries, *packages]),
        *("--remount-ro", "/dev", "--remount-ro", "/", "--chdir", "/tmp"),
        *(str(python), "-I", "-S", "-B", "-u", "-X", "utf8"),
        *("-c", (_HERE / "python_worker.py").read_text(encoding="utf-8"), *map(str, packages)),
    ]
    # Each thread of a numerical library reserves memory, which on a large machine would use up the limit.
    environment = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    advice = (
        "It needs bubblewrap 0.8 or later, and user namespaces, which containers often forbid. "
        + _NEVER_UNCONFINED
    )
    return Confinement(command, environment, memory_mb=2048, if_it_cannot_start=advice)


def _scratch(folder: str) -> list[str]:
    return ["--size", str(_SCRATCH_BYTES), "--tmpfs", folder]


def _read_only(paths: list[Path]) -> list[str]:
    """The arguments that make bubblewrap show these paths and the system's libraries, read-only."""
    system = [*map(Path, _SYSTEM_PATHS)]
    mounts = {path: ["--ro-bind-try", str(path), str(path)] for path in {*paths, *map(Path.resolve, system)}}
    shown, project, last = [*mounts], Path.cwd(), []
    mounts |= {path: ["--symlink", str(path.resolve()), str(path)] for path in system if path.is_symlink()}
    if project not in shown and any(map(project.is_relative_to, shown)):
        mounts[project], last = ["--tmpfs", str(project)], ["--remount-ro", str(project)]
    # Sorting mounts each folder before the folders inside it.
    return [argument for path in sorted(mounts) for argument in mounts[path]] + last
