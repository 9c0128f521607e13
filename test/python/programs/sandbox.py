"""A process that may crash or hang without ending the run."""

import multiprocessing
import os
import resource
import signal
import tempfile

# Far more than any program needs, so that a runaway ends before the machine's memory does.
MOST_BYTES = 4 << 30


class Lost(Exception):
    """The process crashed or hung."""


def serve(connection, log_path):
    log = os.open(log_path, os.O_WRONLY | os.O_APPEND)
    os.dup2(log, 1)
    os.dup2(log, 2)
    resource.setrlimit(resource.RLIMIT_DATA, (MOST_BYTES, MOST_BYTES))
    # No pipeline will be wanted again.
    os.environ["SMALTI_CACHE_DIR"] = ""
    # Lavapipe would spend most of the run optimizing shaders that it runs once.
    os.environ["GALLIVM_PERF"] = "nopt"
    while request := connection.recv():
        function, arguments = request
        connection.send(function(*arguments))


class Sandbox:
    def __init__(self, patience):
        self.patience, self.process = patience, None

    def __enter__(self):
        self.log = tempfile.NamedTemporaryFile("w+", errors="replace")
        return self

    def __exit__(self, *_):
        if self.process:
            self.stop()
        self.log.close()

    def start(self):
        context = multiprocessing.get_context("spawn")
        self.connection, theirs = context.Pipe()
        self.process = context.Process(target=serve, args=(theirs, self.log.name), daemon=True)
        self.process.start()
        theirs.close()

    def stop(self):
        process, self.process = self.process, None
        process.kill()
        process.join()
        return process.exitcode

    def call(self, function, *arguments):
        if not self.process:
            self.start()
        self.log.seek(0)
        self.log.truncate()
        self.connection.send((function, arguments))
        if not self.connection.poll(self.patience):
            self.stop()
            raise Lost(f"hung: no answer in {self.patience} s")
        try:
            return self.connection.recv()
        except (EOFError, ConnectionError):
            self.process.join(self.patience)
            status = self.stop()
        cause = signal.Signals(-status).name if status < 0 else f"status {status}"
        raise Lost(f"crashed: {cause}\n{self.log.read()[-2000:]}")
