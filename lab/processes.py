"""Starts and stops the lab's processes, and waits for things."""

import ctypes
import os
import signal
import socket
import subprocess
import time
import urllib.error
import urllib.request

PR_SET_PDEATHSIG = 1
_libc = ctypes.CDLL(None)
_ports_given = set()
_direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))


class Process:
    """A child that the kernel kills if the lab itself is killed. Start it from the main thread."""

    def __init__(self, command, log, **options):
        self.command, self.log, self._options = [str(word) for word in command], log, options
        self.start()

    def start(self):
        with self.log.open("ab") as output:
            self.popen = subprocess.Popen(
                self.command,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=True,  # Ctrl-C reaches the lab alone, which stops things in order.
                preexec_fn=lambda: _libc.prctl(PR_SET_PDEATHSIG, signal.SIGKILL),
                **self._options,
            )

    def stop(self):
        if self.popen.poll() is None:
            os.killpg(self.popen.pid, signal.SIGKILL)  # The group, or `make demo` would leave its child.
        self.popen.wait()

    def wait_until(self, ready, timeout=90):
        def check():
            if self.popen.poll() is not None:
                raise RuntimeError(f"{self.command[0]} exited:\n{self.log.read_text()[-3000:]}")
            return ready()

        return wait_for(check, timeout, what=f"{self.command[0]} to be ready")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop()


def free_port():
    for _ in range(100):
        with socket.socket() as probe:
            probe.bind(("127.0.0.1", 0))
            port = probe.getsockname()[1]
        if port not in _ports_given:
            _ports_given.add(port)
            return port
    raise RuntimeError("no free port")


def fetch(url, timeout=30):
    """The status and text of a GET; status 0 when nothing listens."""
    try:
        with _direct.open(url, timeout=timeout) as reply:
            return reply.status, reply.read().decode()
    except urllib.error.HTTPError as error:
        return error.code, error.read().decode()
    except OSError:
        return 0, ""


def wait_for(check, timeout=40, what=None):
    deadline = time.monotonic() + timeout
    while not (result := check()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {timeout} s for {what or check}")
        time.sleep(0.1)
    return result


def assert_becomes(read, expected, timeout=40):
    deadline = time.monotonic() + timeout
    while (actual := read()) != expected and time.monotonic() < deadline:
        time.sleep(0.1)
    assert actual == expected, f"after {timeout} s: {actual!r}, expected {expected!r}"


def assert_stays(read, expected, seconds):
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        actual = read()
        assert actual == expected, f"{actual!r}, expected {expected!r}"
        time.sleep(0.1)
