"""Missing, exhausted and lost resources, each in a process of its own."""

import os
import shutil
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

BUILD = Path(shutil.which("smalti-run")).parent.parent
PRELUDE = '''
import os, re, resource, signal, threading
from pathlib import Path
import numpy as np, pytest, smalti

signal.alarm(120)
SOURCE = """
!x = tensor<?x256xf32>
!w = tensor<256x256xf32>
func.func @main(%x: !x, %w: !w) -> !x {
  %h = smalti.matmul %x, %w : !x, !w -> !x
  %y = smalti.matmul %h, %w : !x, !w -> !x
  return %y : !x
}"""
X, W = np.ones((512, 256), np.float32), np.ones((256, 256), np.float32)

def check(main, x=X):
    assert (np.asarray(main(x, W)) == 256 * 256).all()

def get_bytes(field):
    return 1024 * int(re.search(field + r":\\s*(\\d+)", Path("/proc/self/status").read_text())[1])

def leave_room(megabytes):
    hard = resource.getrlimit(resource.RLIMIT_AS)[1]
    soft = hard if megabytes is None else get_bytes("VmSize") + (megabytes << 20)
    resource.setrlimit(resource.RLIMIT_AS, (soft, hard))
'''


def run(script, **environment):
    command = [sys.executable, "-c", PRELUDE + textwrap.dedent(script)]
    done = subprocess.run(
        command, env=os.environ | environment, capture_output=True, text=True, check=False
    )
    assert done.returncode == 0, done.stdout + done.stderr


def prepend(item, variable):
    return {variable: os.pathsep.join(filter(None, [str(item), os.environ.get(variable)]))}


def check_without_vulkan(words, **environment):
    script = f"""
        assert list(smalti.devices()) == ["cpu", "reference"]
        with pytest.raises(smalti.Error, match="there is no Vulkan device: .*{words}"):
            smalti.compile(SOURCE, "vulkan")
        check(smalti.compile(SOURCE).main)
    """
    run(script, **environment)


def test_no_vulkan_loader(tmp_path):
    for name in "libvulkan.so", "libvulkan.so.1":
        (tmp_path / name).touch()
    check_without_vulkan("cannot be opened", **prepend(tmp_path, "LD_LIBRARY_PATH"))


def test_no_vulkan_driver():
    check_without_vulkan("no driver", VK_LOADER_DRIVERS_DISABLE="*")


@pytest.mark.parametrize("device", ["cpu", "vulkan"])
def test_a_call_that_runs_out_of_memory_leaves_its_function_usable(device):
    run(f"""
        main = smalti.compile(SOURCE, {device!r}).main
        check(main, X[:4])
        large, out = np.empty((2, 400_000, 256), np.float32)
        leave_room(200)
        with pytest.raises(smalti.Error, match="cannot allocate 409"):
            main(large, W, out=out)
        with pytest.raises(smalti.Error, match="cannot allocate 409"):
            smalti.to_device(large, {device!r})
        check(main, X[:4])
    """)


def test_threads_that_cannot_start_are_an_error():
    run("""
        main = smalti.compile(SOURCE, threads=64).main
        leave_room(16)
        with pytest.raises(smalti.Error, match="cannot start the CPU's threads"):
            main(X, W)
        leave_room(None)
        check(main)
    """)


def test_a_lost_device_is_opened_anew():
    script = f"""
        import ctypes
        layer = ctypes.CDLL({str(BUILD / "lib" / "libsmalti_test_layer.so")!r})
        loses_device = ctypes.c_bool.in_dll(layer, "layer")

        def double(x):
            assert (np.asarray(smalti.binary("add", x, x, device="vulkan")) == 2).all()

        main, x = smalti.compile(SOURCE, "vulkan").main, smalti.to_device(X[:4], "vulkan")
        double(W)
        loses_device.value = True
        with pytest.raises(smalti.Error, match="was lost"):
            double(W)
        loses_device.value = False

        double(W)
        fresh = smalti.compile(SOURCE, "vulkan").main
        check(fresh, X[:4])
        for use in x.numpy, lambda: main(X, W), lambda: fresh(x, W), lambda: double(x):
            with pytest.raises(smalti.Error, match="was lost"):
                use()
    """
    run(
        script,
        **prepend(BUILD / "test" / "vulkan", "VK_ADD_LAYER_PATH"),
        **prepend("VK_LAYER_SMALTI_test", "VK_INSTANCE_LAYERS"),
        VK_LOADER_DRIVERS_SELECT="*lvp*",
    )


def test_fork_while_another_thread_is_in_a_call():
    run("""
        main, stop = smalti.compile(SOURCE, threads=2).main, threading.Event()

        def keep_busy():
            while not stop.is_set():
                main(X, W)

        threading.Thread(target=keep_busy).start()
        try:
            for _ in range(10):
                stop.wait(0.01)
                if os.fork() == 0:
                    signal.alarm(20)
                    check(main)
                    os._exit(0)
                assert os.wait()[1] == 0
        finally:
            stop.set()
    """)


@pytest.mark.parametrize(("device", "calls"), [("cpu", 100_000), ("vulkan", 3000)])
def test_memory_stays_flat_at_changing_shapes(device, calls):
    run(f"""
        import ctypes
        libc = ctypes.CDLL(None)
        class Heap(ctypes.Structure):
            _fields_ = [("counts", ctypes.c_size_t * 10)]
        libc.mallinfo2.restype = Heap

        def count_allocated():
            counts = libc.mallinfo2().counts
            return counts[4] + counts[7]

        main = smalti.compile(SOURCE.replace("256", "8"), {device!r}).main
        x, w = np.ones((97, 8), np.float32), np.ones((8, 8), np.float32)

        def call(times):
            for number in range(times):
                rows = x[: 1 + number * 31 % 97]
                if number % 3 == 0:
                    rows = smalti.to_device(rows, {device!r})
                assert np.asarray(main(rows, w))[-1, -1] == 64

        call(600)
        before = count_allocated()
        call({calls})
        # The smallest block, if one were lost in each call, would come to twice this.
        assert count_allocated() - before < 16 * {calls}
    """)
