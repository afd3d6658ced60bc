"""Times a whole process, with the processes that it starts."""

import subprocess
import tempfile
import threading
import time
from contextlib import suppress
from typing import NamedTuple

import psutil


class Measurement(NamedTuple):
    wall: float
    cpu: float
    megabytes: float
    output: str


def measure(command, folder, environment):
    """Memory is the peak of the sum over the process tree, sampled ten times a second."""
    cpu, peak, done = {}, [0], threading.Event()

    def sample(root):
        while not done.wait(0.1):
            with suppress(psutil.Error):
                tree = [root, *root.children(recursive=True)]
                peak[0] = max(peak[0], sum(process.memory_info().rss for process in tree))
                cpu.update({process.pid: sum(process.cpu_times()[:2]) for process in tree})

    with tempfile.TemporaryFile("w+") as output:
        began = time.perf_counter()
        process = subprocess.Popen(
            command, cwd=folder, env=environment, stdout=output, stderr=subprocess.STDOUT
        )
        threading.Thread(target=sample, args=(psutil.Process(process.pid),), daemon=True).start()
        process.wait()
        wall = time.perf_counter() - began
        done.set()
        output.seek(0)
        return Measurement(wall, sum(cpu.values()), peak[0] / 1e6, output.read())
