import os
import signal
import socket
import subprocess
from concurrent.futures import Executor, ProcessPoolExecutor

import pytest
from distributed import Client, LocalCluster
from programs import ROOT, adding, run_script

import gpu_opt

TARGETS = ["gfx942", "sm_80"]
SOURCES = [adding(n) for n in range(12)]


@pytest.fixture(scope="module")
def expected():
    return [gpu_opt.compile(source, targets=TARGETS) for source in SOURCES]


@pytest.fixture(scope="module")
def client():
    options = {"host": "127.0.0.1", "dashboard_address": None, "worker_dashboard_address": None}
    with LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster, Client(cluster) as client:
        yield client


@pytest.fixture
def redis():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command = ["redis-server", "--bind", "127.0.0.1", "--port", str(port), "--save", ""]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        assert any("Ready to accept" in line for line in server.stdout)
        yield f"redis://127.0.0.1:{port}"
        server.kill()


def test_results_are_in_order_and_a_failure_is_its_own(expected):
    first, unread, wrong, *rest = gpu_opt.compile_many(
        [SOURCES[0], ROOT / "none", "oops", *SOURCES[1:]], targets=TARGETS
    )
    assert [first, *rest] == expected
    assert (unread.kind, wrong.kind) == ("io", "input")
    with pytest.raises(gpu_opt.Error, match="no option `tragets`"):
        gpu_opt.compile_many(SOURCES, tragets=TARGETS)


def test_a_pool_of_processes_serves(expected):
    with ProcessPoolExecutor(2) as pool:
        assert gpu_opt.compile_many(SOURCES, targets=TARGETS, executor=pool) == expected


def test_a_cluster_gives_the_same_bytes_and_shares_a_cache(client, expected, redis):
    sources = [*SOURCES[:5], "oops", *SOURCES[5:]]
    outcomes = gpu_opt.compile_many(sources, targets=TARGETS, executor=client.get_executor(), batch_size=3, cache=redis)
    assert "custom op 'oops' is unknown" in str(outcomes.pop(5))
    assert outcomes == expected
    assert [it.cache_hits for it in gpu_opt.compile_many(SOURCES, targets=TARGETS, cache=redis)] == [2] * len(SOURCES)


class Killing(Executor):
    """The worker that first takes the third batch is killed in it."""

    def __init__(self, executor, mark):
        self.executor, self.mark, self.count = executor, mark, 0

    def submit(self, function, *arguments):
        def run(is_fatal, mark):
            outcome = function(*arguments)
            if is_fatal and not mark.exists():
                mark.touch()
                os.kill(os.getpid(), signal.SIGKILL)
            return outcome

        self.count += 1
        return self.executor.submit(run, self.count == 3, self.mark)


def test_a_killed_worker_loses_nothing(client, expected, tmp_path):
    executor = Killing(client.get_executor(), tmp_path / "killed")
    assert gpu_opt.compile_many(SOURCES, targets=TARGETS, executor=executor, batch_size=2) == expected
    assert executor.mark.exists()


def test_only_a_terminal_gets_a_progress_bar():
    script = """
        import os, termios, gpu_opt
        from programs import adding
        gpu_opt.compile_many([adding(1)], targets="gfx942")
        screen, terminal = os.openpty()
        termios.tcsetwinsize(terminal, (24, 80))
        sys.stderr = open(terminal, "w")
        gpu_opt.compile_many([adding(1), adding(2)], targets="gfx942")
        print(os.read(screen, 1000).decode())
    """
    assert "0/2" in run_script(script)


def test_a_lost_batch_of_one_source_is_sent_again(client, expected, tmp_path):
    mark = tmp_path / "failed"

    def fail_once(function, *arguments):
        if not mark.exists():
            mark.touch()
            raise OSError("the disk is full")
        return function(*arguments)

    class Failing(Executor):
        def submit(self, function, /, *arguments):
            return client.get_executor().submit(fail_once, function, *arguments)

    assert gpu_opt.compile_many(SOURCES[:1], targets=TARGETS, executor=Failing()) == expected[:1]
    assert mark.exists()
