"""The library inside a real job: signals, forks, limits and exits. Each program runs in its own process."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

PRELUDE = """
import ctypes, os, signal, sys, threading, time
import numpy as np

def loss(threads):
    import librnnt
    logits = np.random.default_rng(0).standard_normal((8, 30, 11, 40))
    return librnnt.rnnt_loss(logits, np.ones((8, 10), int), num_threads=threads).costs.tolist()

def tasks():
    return set(os.listdir("/proc/self/task"))

def openmp():
    return ctypes.CDLL("libgomp.so.1", ctypes.RTLD_GLOBAL)

def run_region():
    openmp().GOMP_parallel(ctypes.CFUNCTYPE(None, ctypes.c_void_p)(lambda _: None), None, 2, 0)

class Model:
    def start(self):
        return 0
    def advance(self, state, token):
        return token, 0.0

FLAT = np.full((1, 1, 30), -np.log(30))

def frames(batch, count):
    return np.broadcast_to(FLAT, (batch, count, 30))
"""


needs_regions = pytest.mark.skipif(
    sys.platform == "linux" and Path("/proc/self/stat").read_text().rpartition(")")[2].split()[6] == "0",
    reason="this kernel does not say whether a process was forked, so the library opens no OpenMP region",
)


def output_of(program, **environment):
    # Without the fix that it tests, a program hangs or runs for hours.
    # Threads wait as they do for users, whatever the other tests are told.
    usual = {name: value for name, value in os.environ.items() if name != "OMP_WAIT_POLICY"}
    done = subprocess.run(
        [sys.executable, "-W", "ignore::DeprecationWarning", "-c", PRELUDE + program],
        env=usual | environment,
        capture_output=True,
        text=True,
        timeout=240,
        check=False,
    )
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout.split()


def test_a_signal_ends_a_long_call_with_its_exception():
    program = """
import librnnt

class Asleep(Model):
    def advance(self, state, token):
        time.sleep(10000)

def stop(*_):
    raise TimeoutError

def interrupt(number):
    if sys.platform == "win32":
        signal.raise_signal(number)
    else:
        signal.pthread_kill(threading.main_thread().ident, number)  # Only this wakes a sleep.

signal.signal(signal.SIGTERM, stop)
wide = {"beam_width": 5000}
labels = np.arange(10**6)[None] % 29 + 1
decoder = librnnt.CtcDecoder(librnnt.Vocabulary(list("_|'-abcdefghijklmnopqrstuvwxyz")), **wide)
calls = [
    lambda: librnnt.ctc_beam_search(frames(1, 10**6), **wide),
    lambda: librnnt.ctc_beam_search(frames(3, 10**6), num_threads=3, **wide),
    lambda: librnnt.CtcStream(30, **wide).feed(frames(1, 10**6)[0]),
    lambda: librnnt.ctc_align(frames(1, 2 * 10**6), labels),
    lambda: decoder.decode(frames(1, 10**6)[0]),
    lambda: decoder.stream().feed(frames(1, 10**6)[0]),
]
with_model = [lambda: librnnt.ctc_beam_search(frames(1, 10**6), language_model=Model(), **wide)] * 8
with_model.append(lambda: librnnt.ctc_beam_search(frames(1, 9), language_model=Asleep()))
for call, number in [(c, signal.SIGINT) for c in calls + with_model] + [(calls[0], signal.SIGTERM)]:
    try:
        threading.Timer(0.2, interrupt, [number]).start()
        call()
    except (KeyboardInterrupt, TimeoutError) as error:
        print(type(error).__name__)
print(signal.getsignal(signal.SIGINT) is signal.default_int_handler)
print(len(librnnt.ctc_beam_search(frames(1, 200), beam_width=2000)[0]))
"""
    # A shell starts background jobs with Ctrl-C ignored.
    program = "signal.signal(signal.SIGINT, signal.default_int_handler)" + program
    assert output_of(program) == ["KeyboardInterrupt"] * 15 + ["TimeoutError", "True", "1"]


def test_a_signal_ends_the_compiling_of_hotwords():
    program = """
import librnnt
from librnnt.decoding import scorer

def derive(*arguments, own=scorer._derive):
    threading.Timer(0.1, signal.raise_signal, [signal.SIGINT]).start()
    own(*arguments)
    print("compiled")

signal.signal(signal.SIGINT, signal.default_int_handler)
letters = np.random.default_rng(0).integers(97, 123, (1_200_000, 13), np.uint8)
letters[:, 0] = 32
decoder = librnnt.CtcDecoder(librnnt.Vocabulary(list("_|'-abcdefghijklmnopqrstuvwxyz")))
scorer._derive = derive
try:
    decoder.decode(frames(1, 1)[0], hotwords=letters.tobytes().decode().split())
except KeyboardInterrupt as error:
    print(error.__context__)
"""
    assert output_of(program) == ["the", "call", "was", "cancelled"]


def test_an_interrupt_at_any_step_leaves_a_stream_usable():
    program = """
import itertools, librnnt

def interrupt_at(step):
    steps = itertools.count()
    def trace(frame, event, _):
        # A lock's own entry and exit are one step to a real signal.
        if event in ("call", "return") and next(steps) == step:
            raise KeyboardInterrupt
        return trace
    sys.settrace(trace)

decoder, kept = librnnt.CtcDecoder(librnnt.Vocabulary(list("_|'-abcdefghijklmnopqrstuvwxyz"))), []
sys.unraisablehook = lambda _: None
for stream in decoder.stream(), librnnt.CtcStream(30):
    for step in range(400):
        try:
            interrupt_at(step)
            stream.feed(frames(1, 2)[0])
            stream.best()
        except KeyboardInterrupt as error:
            kept.append(error)  # as an interactive interpreter keeps it, with its frames
        sys.settrace(None)
        stream.reset()
print(50 < len(kept) < 800)
"""
    assert output_of(program) == ["True"]


@pytest.mark.linux
@pytest.mark.slow
def test_a_cap_on_memory_never_ends_the_process():
    program = """
import resource, librnnt
decoder = librnnt.CtcDecoder(librnnt.Vocabulary(list("_|'-abcdefghijklmnopqrstuvwxyz")), beam_width=1000)
used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
stack = resource.getrlimit(resource.RLIMIT_STACK)[0]
resource.setrlimit(resource.RLIMIT_AS, (used + max(stack, 0) + SPARE, -1))
try:
    decoder.decode_batch(frames(8, 12), num_threads=2)
except MemoryError:
    pass
"""
    # Room for a helper's stack, and for little more.
    for spare in range(0, 4 << 20, 1 << 17):
        assert output_of(f"SPARE = {spare}{program}") == []


def test_long_runs_and_wide_lines_take_no_quadratic_time():
    program = """
import librnnt
letters = librnnt.Vocabulary(list("_|'-abcdefghijklmnopqrstuvwxyz"))
words = [librnnt.Word("cat", t, t + 1, 1.0) for t in range(30_000)]
found = librnnt.Transcript(" ".join(["cat"] * len(words)), 0, 0, 0, 0, words, [], [], [], [])
print(*(librnnt.to_srt(found, 0.02, line_width=n, longest=1e3).count("-->") for n in (10**6, 70_000)))
for run in ".", "\\u0301", "\\u0301\\u0323", "'":
    print(len(librnnt.align_text(frames(1, 9)[0], "a" + run * 10**6 + "b", letters)[0].words))
"""
    assert output_of(program) == ["1"] * 6


def test_the_interpreter_exits_while_a_daemon_thread_searches():
    program = """
import librnnt

begun = threading.Event()

class Announcing(Model):
    def advance(self, state, token):
        begun.set()
        return token, 0.0

lock = threading.Lock()
lock.acquire()

class Slow:
    def __del__(self, wait=lock.acquire):
        wait(timeout=0.2)  # gives the daemon a turn while the interpreter is ending

sys.modules["slow"] = Slow()
search = lambda: librnnt.ctc_beam_search(frames(1, 10**6), language_model=Announcing())
threading.Thread(target=search, daemon=True).start()
begun.wait()
print("done")
"""
    assert output_of(program) == ["done"]


@pytest.mark.parametrize("parent", ["pass", "loss(2)"], ids=["loads-after-the-fork", "loads-before"])
@pytest.mark.linux
def test_a_child_works_after_its_parent_used_openmp(parent):
    program = f"""
run_region()
{parent}
if os.fork() == 0:
    signal.alarm(200)
    os._exit(0 if loss(2) == loss(1) else 1)
print(os.wait()[1])
"""
    assert output_of(program, OMP_NUM_THREADS="2") == ["0"]


@pytest.mark.linux
def test_a_child_can_use_openmp_after_its_parent_took_a_loss():
    program = """
openmp().omp_set_num_threads(2)
expected = loss(0)
if os.fork() == 0:
    signal.alarm(200)
    run_region()
    os._exit(0)
print(os.wait()[1], openmp().omp_get_max_threads(), loss(0) == expected)
"""
    assert output_of(program, OMP_NUM_THREADS="5") == ["0", "2", "True"]


@pytest.mark.linux
def test_a_joiner_follows_a_rise_of_the_default_threads():
    program = """
import librnnt
inputs = [np.ones(shape, np.float32) for shape in ((2, 40, 64), (2, 9, 64), (80, 64), (80,))]
costs = []
for threads in 1, 7:
    openmp().omp_set_num_threads(threads)
    costs.append(librnnt.joint_rnnt_loss(*inputs, np.ones((2, 8), int)).costs.tolist())
print(costs[0] == costs[1])
"""
    assert output_of("openmp()" + program) == ["True"]


@needs_regions
@pytest.mark.linux
def test_a_loss_runs_on_the_team_that_the_process_has():
    program = """
openmp()
before = tasks()
loss(0)
after = tasks()
# This would start a thread, had the loss left none to OpenMP. On a busy machine it has also left a helper.
run_region()
print(after > before, tasks() <= after)
"""
    assert output_of(program, OMP_NUM_THREADS="2") == ["True", "True"]


@needs_regions
@pytest.mark.linux
def test_a_team_without_enough_cores_is_left_to_our_own_helpers():
    program = """
run_region()
expected, team = loss(1), tasks()
for thread in team:
    os.sched_setaffinity(int(thread), {min(os.sched_getaffinity(0))})
earlier = set()
# Only a helper outlives two calls.
while loss(0) == expected and not earlier & (earlier := tasks() - team):
    pass
print(loss(0) == expected)
"""
    assert output_of(program, OMP_NUM_THREADS="2", OMP_WAIT_POLICY="active") == ["True"]


@pytest.mark.linux
def test_the_back_end_changes_no_bit():
    program = """
import hashlib, librnnt
openmp()
random = np.random.default_rng(0)
labels = random.integers(1, 30, (3, 20))
results = [
    librnnt.rnnt_loss(random.standard_normal((3, 70, 21, 30), np.float32), labels, num_threads=THREADS),
    librnnt.ctc_loss(random.standard_normal((3, 400, 30), np.float32), labels, num_threads=THREADS),
]
print(*(hashlib.sha256(x).hexdigest() for result in results for x in (result.costs, result.gradients)))
"""
    # More threads than OpenMP's team has are our own helpers.
    alone, region, helpers = (
        output_of(f"THREADS = {threads}{program}", OMP_NUM_THREADS=team)
        for threads, team in ((1, "1"), (3, "3"), (3, "1"))
    )
    assert len(alone) == 4
    assert alone == region == helpers


@pytest.mark.parametrize(
    ("environment", "threads"),
    [
        ({"OMP_NUM_THREADS": "7"}, "7"),
        ({"OMP_NUM_THREADS": "5,2"}, "5"),
        ({"OMP_NUM_THREADS": "7", "OMP_THREAD_LIMIT": "3"}, "3"),
    ],
)
def test_openmps_variables_set_the_threads_with_or_without_openmp(environment, threads):
    program = f"""
os.environ.update({environment})
import librnnt
print(librnnt.capabilities().threads)
"""
    assert output_of(program) == [threads]


def test_the_library_stays_loaded_for_its_idle_threads():
    program = """
import _ctypes
from librnnt._native.library import library
expected = loss(3)
(_ctypes.FreeLibrary if sys.platform == "win32" else _ctypes.dlclose)(library._handle)
print(loss(3) == expected)
"""
    assert output_of(program) == ["True"]


@pytest.mark.parametrize(
    "environment",
    [{}, {"OMP_NUM_THREADS": "1000"}, {"OMP_NUM_THREADS": "2", "OMP_STACKSIZE": "1G"}],
    ids=["helpers", "team", "large-stacks"],
)
@pytest.mark.linux
def test_threads_that_cannot_start_are_done_without(environment):
    program = """
import resource
openmp()
expected = loss(1)
with open("/proc/self/statm") as sizes:
    used = int(sizes.read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (used + (100 << 20),) * 2)
print(loss(0) == expected, loss(1000) == expected, len(tasks()) < 500)
"""
    assert output_of(program, OPENBLAS_NUM_THREADS="1", **environment) == ["True"] * 3


@pytest.mark.linux
def test_helpers_end_with_their_caller_and_are_not_tied_to_its_core():
    program = """
cores = os.sched_getaffinity(0)
before = tasks()
loss(3)
helpers = [int(thread) for thread in tasks() - before]
print(len(helpers))
while any(os.sched_getaffinity(thread) != cores for thread in helpers):
    time.sleep(0.01)
caller = threading.Thread(target=loss, args=(3,))
caller.start()
caller.join()
while len(tasks()) > len(before) + len(helpers):
    time.sleep(0.01)
"""
    assert output_of(program, OMP_PROC_BIND="true", OMP_NUM_THREADS="1") == ["2"]
