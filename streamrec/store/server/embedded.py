"""A private Redis server on a Unix socket, which stops with its owner."""

import fcntl
import shutil
import socket
import subprocess
import tempfile
import time
from contextlib import suppress
from pathlib import Path

from streamrec.errors import StoreError

_START_SECONDS = 120

# The shell waits for its standard input to close, which it does however the owner dies. It and the
# server inherit the folder's lock, so no second server starts before this one has stopped.
_SUPERVISOR = """
scratch=$1; shift
exec 3<&0
"$@" &
server=$!
(read -r _ <&3; kill "$server") &
watcher=$!
wait "$server"
kill "$watcher"
rm -rf "$scratch"
"""


class EmbeddedRedis:
    """Starts the server of a data folder, or attaches to the one that already owns it.

    With no folder, nothing is written to disk.
    """

    def __init__(self, data_dir: str | Path | None) -> None:
        self._supervisor: subprocess.Popen[bytes] | None = None
        self._folder = None if data_dir is None else Path(data_dir).expanduser().resolve()
        self._log: Path | None = None
        self._socket = Path()
        deadline = time.monotonic() + _START_SECONDS
        try:
            while not self._is_listening():
                if self._supervisor is None:
                    self._start_or_attach()
                elif self._supervisor.poll() is not None:
                    raise StoreError(f"the embedded Redis did not start: {self._last_words()}")
                if time.monotonic() > deadline:
                    raise StoreError(f"another process holds {self._folder} and does not answer")
                time.sleep(0.005)
        except BaseException:
            self.close()
            raise
        self.url = f"unix://{self._socket}"

    def close(self) -> None:
        """Stop the server, if this process owns it."""
        if self._supervisor is not None and self._supervisor.returncode is None:
            self._supervisor.communicate(b"\n")
        elif self._supervisor is not None and self._supervisor.stdin:
            self._supervisor.stdin.close()

    def _start_or_attach(self) -> None:
        if self._folder is None:
            self._start(["--appendonly", "no"], ())
            return
        self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        with (self._folder / "lock").open("a+") as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                lock.seek(0)
                self._socket = Path(lock.read())
                return
            self._log = self._folder / "redis.log"
            self._log.unlink(missing_ok=True)
            durable = ["--appendonly", "yes", "--appendfsync", "always"]
            places = ["--dir", str(self._folder), "--logfile", str(self._log)]
            with open(fcntl.fcntl(lock, fcntl.F_DUPFD_CLOEXEC, 10)) as held:  # noqa: PTH123
                self._start(durable + places, (held.fileno(),))  # the shell reuses low numbers
            lock.truncate(0)
            lock.write(str(self._socket))

    def _start(self, options: list[str], inherited: tuple[int, ...]) -> None:
        program = shutil.which("redis-server") or shutil.which("valkey-server")
        if program is None:
            raise StoreError(
                "neither redis-server nor valkey-server is on PATH. Install Redis 7 or later with "
                "'apt install redis-server', 'brew install redis' or "
                "'conda install -c conda-forge redis-server', or point --redis-url at one."
            )
        scratch = tempfile.mkdtemp(prefix="streamrec-")  # a socket's path must be short
        self._socket = Path(scratch, "redis.sock")
        server = [program, "--port", "0", "--unixsocket", str(self._socket), "--save", ""]
        supervisor = ["/bin/sh", "-c", _SUPERVISOR, "sh", scratch]
        self._supervisor = subprocess.Popen(
            [*supervisor, *server, "--dir", scratch, *options],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            pass_fds=inherited,
            start_new_session=True,
            umask=0o077,
        )

    def _is_listening(self) -> bool:
        with suppress(OSError), socket.socket(socket.AF_UNIX) as probe:
            probe.settimeout(5)
            probe.connect(str(self._socket))
            probe.sendall(b"PING\r\n")
            return probe.recv(64).startswith(b"+PONG")
        return False

    def _last_words(self) -> str:
        lines = self._log.read_text().splitlines() if self._log and self._log.exists() else []
        return lines[-1] if lines else "it left no log"
