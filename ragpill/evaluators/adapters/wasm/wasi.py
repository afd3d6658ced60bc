"""The WASI calls that ragpill answers itself: the standard streams, the clock, sleep and randomness.

The streams stay in memory, under a limit. The clock and randomness are the same in every call, so that
verdicts repeat. A sleep returns at once, because wasmtime cannot interrupt one at the deadline.
"""

import threading
from collections.abc import Callable, Iterator
from functools import cached_property, partial
from io import BytesIO
from random import Random
from struct import pack_into, unpack_from

from wasmtime import Caller, FuncType, Linker, Memory, Store, ValType

WASI = "wasi_snapshot_preview1"
STDOUT_MB = 16
_STDERR_BYTES = 64 << 10
_MOST_ITEMS = 1024  # in one list of buffers or events, so that no call keeps Python busy for long
_START_OF_2022_NS = 1_640_995_200 * 10**9
_OK, _BAD_DESCRIPTOR, _INVALID, _TOO_BIG = 0, 8, 28, 22

_current = threading.local()


class World:
    """Everything that one call of a module can see and change.

    Inside its `with` block, it answers the WASI calls that are made on this thread.
    """

    def __init__(self, store: Store, stdin: bytes) -> None:
        self.stdout, self.stderr = bytearray(), bytearray()
        self.flooded = False
        self.memory: Memory | None = None
        self.store = store
        self._stdin = BytesIO(stdin)
        self._elapsed_ns = 0

    def __enter__(self) -> None:
        _current.world = self

    def __exit__(self, *_: object) -> None:
        del _current.world

    @cached_property
    def _random(self) -> Random:
        return Random(0)

    def fd_read(self, memory: memoryview, descriptor: int, buffers: int, count: int, result: int) -> int:
        if descriptor != 0:
            return _BAD_DESCRIPTOR
        pack_into("<I", memory, result, sum(map(self._stdin.readinto, _buffers(memory, buffers, count))))
        return _OK

    def fd_write(self, memory: memoryview, descriptor: int, buffers: int, count: int, result: int) -> int:
        if descriptor not in (1, 2):
            return _BAD_DESCRIPTOR
        written = 0
        for buffer in _buffers(memory, buffers, count):
            written += len(buffer)
            if descriptor == 2:
                self.stderr += buffer[: _STDERR_BYTES - len(self.stderr)]
            elif len(self.stdout) + len(buffer) <= STDOUT_MB << 20:
                self.stdout += buffer
            else:
                self.flooded = True
                self.store.set_epoch_deadline(0)
                return _TOO_BIG
        pack_into("<I", memory, result, written)
        return _OK

    def clock_time_get(self, memory: memoryview, clock: int, _precision: int, result: int) -> int:
        self._elapsed_ns += 10**6  # a clock that stood still would hang code that waits for it
        pack_into("<Q", memory, result, self._now(clock))
        return _OK

    def _now(self, clock: int) -> int:
        return self._elapsed_ns + (_START_OF_2022_NS if clock == 0 else 0)

    def random_get(self, memory: memoryview, start: int, size: int) -> int:
        buffer = _part(memory, start, size)
        for offset in range(0, size, 1 << 20):
            piece = buffer[offset : offset + (1 << 20)]
            piece[:] = self._random.randbytes(len(piece))
        return _OK

    def poll_oneoff(self, memory: memoryview, wanted: int, events: int, count: int, result: int) -> int:
        """Returns at once. Streams are always ready, and a sleep moves the clock to the first timer."""
        if not 0 < count <= _MOST_ITEMS:
            return _INVALID
        waits = []
        for index in range(count):
            tag, kind, clock, time, flags = unpack_from("<QB7xI4xQ8xH", memory, wanted + 48 * index)
            is_timer, is_absolute = kind == 0, flags & 1
            wait = max(time - self._now(clock), 0) if is_absolute else time
            waits.append((wait if is_timer else 0, tag, kind))
        shortest = min(waits)[0]
        self._elapsed_ns += shortest
        due = [(tag, kind) for wait, tag, kind in waits if wait == shortest]
        for index, (tag, kind) in enumerate(due):
            pack_into("<QHB21x", memory, events + 32 * index, tag, _OK, kind)
        pack_into("<I", memory, result, len(due))
        return _OK


def _part(memory: memoryview, start: int, size: int) -> memoryview:
    if start + size > len(memory):
        raise IndexError("outside the module's memory")
    return memory[start : start + size]


def _buffers(memory: memoryview, start: int, count: int) -> Iterator[memoryview]:
    for index in range(min(count, _MOST_ITEMS)):
        yield _part(memory, *unpack_from("<II", memory, start + 8 * index))


def _answer(method: Callable[..., int], caller: Caller, *arguments: int) -> int:
    """Answers one WASI call, and never raises.

    wasmtime keeps a callback's exception in a global variable, where another thread could pick it up.
    """
    try:
        world: World = _current.world
        if world.memory is None:
            exported = caller["memory"]
            assert isinstance(exported, Memory)
            world.memory = exported
        memory = memoryview(world.memory.get_buffer_ptr(caller)).cast("B")
        return method(world, memory, *(argument & 0xFFFFFFFF for argument in arguments))
    except Exception:
        return _INVALID


def define_wasi(linker: Linker) -> None:
    """Links WASI. The calls that `World` does not answer go to wasmtime, with no files or sockets."""
    linker.define_wasi()
    linker.allow_shadowing = True
    i32, i64 = ValType.i32, ValType.i64
    for method, parameters in (
        (World.fd_read, [i32] * 4),
        (World.fd_write, [i32] * 4),
        (World.poll_oneoff, [i32] * 4),
        (World.clock_time_get, [i32, i64, i32]),
        (World.random_get, [i32] * 2),
    ):
        kind = FuncType([make() for make in parameters], [i32()])
        linker.define_func(WASI, method.__name__, kind, partial(_answer, method), access_caller=True)
