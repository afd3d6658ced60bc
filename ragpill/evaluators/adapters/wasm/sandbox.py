"""Compiles a module once, and runs each call in a new instance under its limits."""

import math
import threading
import time
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from hashlib import sha256
from pathlib import Path

import wasmtime

from ragpill.common.forks import in_each_child
from ragpill.common.plain import shorten
from ragpill.common.stopwatch import current_stopwatch
from ragpill.errors import RagpillError, UsageError
from ragpill.evaluators.adapters.wasm.manifest import Limits
from ragpill.evaluators.adapters.wasm.wasi import STDOUT_MB, WASI, World, define_wasi

_TICK_SECONDS = 0.05


@dataclass(frozen=True)
class Sandbox:
    """A module and its limits. It holds only plain data, so that a check can be sent to a Ray worker."""

    name: str
    module: Path
    sha256: str
    limits: Limits

    def load(self) -> None:
        """Raises `UsageError` unless the file is the pinned module, and can run."""
        code = self._verified_code()
        _runtime().add(self.sha256, code, self.module.name)

    def _verified_code(self) -> bytes:
        if not self.module.is_file():
            raise UsageError(f"there is no module {self.module}. Build the plugin first.")
        try:
            code = self.module.read_bytes()
        except OSError as error:
            raise UsageError(f"{self.module} cannot be read: {error.strerror}.") from None
        if (found := sha256(code).hexdigest()) != self.sha256:
            raise UsageError(
                f"{self.module.name} is not the module that the manifest pins. "
                f"If you built it yourself, set runtime.wasm.sha256 to {found}."
            )
        return code

    def call(self, verb: str, stdin: bytes) -> bytearray:
        """Runs the module, and returns its standard output. Raises `RagpillError` if the module failed."""
        runtime = _runtime()
        if self.sha256 not in runtime.modules:  # a Ray worker has not loaded it yet
            self.load()
        runtime.keep_time()
        with wasmtime.Store(runtime.engine) as store:
            store.set_limits(self.limits.megabytes << 20, table_elements=500_000, tables=4, memories=1)
            store.set_epoch_deadline(math.ceil(self._seconds_allowed() / _TICK_SECONDS) + 1)
            config = wasmtime.WasiConfig()
            config.argv = [self.name, verb]
            store.set_wasi(config)
            world = World(store, stdin)
            with world:
                problem = self._run(runtime.modules[self.sha256], store)
        if world.flooded:
            raise RagpillError(f"the plugin wrote more than {STDOUT_MB} MB of output")
        if problem:
            stderr = world.stderr.decode(errors="replace").strip()
            if "out of memory" in stderr or "memory allocation" in stderr:  # as Go and Rust word it
                problem = f"ran out of its {self.limits.megabytes} MB of memory"
            raise RagpillError(f"the plugin {problem}" + (f": {shorten(stderr, 500)}" if stderr else ""))
        return world.stdout

    def _seconds_allowed(self) -> float:
        """The plugin's own limit, or the run's timeout if that is shorter."""
        watch = current_stopwatch.get()
        return min(self.limits.seconds, watch.timeout) if watch else self.limits.seconds

    def _run(self, module: wasmtime.InstancePre, store: wasmtime.Store) -> str | None:
        """Runs the module. Returns a description of what went wrong, or `None` if it ended well."""
        try:
            start = module.instantiate(store).exports(store)["_start"]
            assert isinstance(start, wasmtime.Func)
            start(store)
        except wasmtime.ExitTrap as ended:
            return f"exited with code {ended.code}" if ended.code else None
        except (wasmtime.Trap, wasmtime.WasmtimeError) as error:
            if isinstance(error, wasmtime.Trap) and error.trap_code is wasmtime.TrapCode.INTERRUPT:
                return f"took longer than its limit of {self._seconds_allowed():g} s"
            # The cause comes last, after a backtrace.
            cause = shorten(str(error).strip("\0\n ").rpartition("\n")[2].strip(), 200)
            if "exceeds memory limits" in cause:
                return f"needs more than its {self.limits.megabytes} MB of memory to start"
            return f"crashed ({cause})"
        return None


class _Runtime:
    """This process's engine, with the modules that it has compiled, by their hashes."""

    def __init__(self) -> None:
        config = wasmtime.Config()
        config.epoch_interruption = True
        config.wasm_threads = False  # a wait on shared memory would outlast the deadline
        config.wasm_gc = False  # its heap would be a second memory
        config.wasm_memory64 = False
        with suppress(wasmtime.WasmtimeError):  # without a writable cache, each process compiles anew
            config.cache = True
        self.engine = wasmtime.Engine(config)
        self.modules: dict[str, wasmtime.InstancePre] = {}
        self._linker = wasmtime.Linker(self.engine)
        define_wasi(self._linker)
        self._forget_threads()
        in_each_child(self._forget_threads)

    def _forget_threads(self) -> None:
        self._compiling = threading.Lock()
        self._ticking = threading.Lock()

    def add(self, key: str, code: bytes, name: str) -> None:
        with self._compiling:
            if key not in self.modules:
                try:
                    self.modules[key] = self._compiled(code, name)
                except wasmtime.WasmtimeError as error:
                    cause = shorten(" ".join(str(error).split()), 300)
                    raise UsageError(f"{name} is not a module that can run here: {cause}") from None

    def _compiled(self, code: bytes, name: str) -> wasmtime.InstancePre:
        module = wasmtime.Module(self.engine, code)
        for wanted in module.imports:
            if wanted.module != WASI:  # wasmtime also knows an older WASI, with a real clock and sleep
                raise UsageError(f"{name} imports {wanted.module}.{wanted.name}, but may use only {WASI}.")
        if not any(e.name == "_start" and isinstance(e.type, wasmtime.FuncType) for e in module.exports):
            raise UsageError(f"{name} exports no _start. Build it as a WASI command.")
        return self._linker.instantiate_pre(module)

    def keep_time(self) -> None:
        """Starts the thread whose ticks measure all deadlines, unless it is running already."""
        if self._ticking.acquire(blocking=False):
            threading.Thread(target=self._tick, name="ragpill-wasm-clock", daemon=True).start()

    def _tick(self) -> None:
        while True:
            time.sleep(_TICK_SECONDS)
            self.engine.increment_epoch()


_starting = threading.Lock()
_only_runtime = cache(_Runtime)


def _runtime() -> _Runtime:
    with _starting:
        return _only_runtime()
