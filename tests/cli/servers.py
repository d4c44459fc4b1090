"""A real sshd and a real one-node Slurm, each with keys, ports and settings of its own in a temporary folder."""

import contextlib
import getpass
import os
import shlex
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TypeVar

import pytest
from build_folder import SANITIZER_OPTIONS

T = TypeVar("T")
PATIENCE_SECONDS = 120
UNPACKED = Path(__file__).resolve().parents[2] / ".deps/servers/usr/sbin"
AS_ROOT = [] if os.geteuid() == 0 else ["--map-root-user"]


def wait_for(condition: Callable[[], T]) -> T:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (result := condition()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.05)
    return result


def program(name: str) -> str:
    found = shutil.which(name, path=f"{UNPACKED}:{os.environ['PATH']}:/usr/sbin")
    assert found, f"{name} is missing; ./dev test installs it"
    return found


def free_ports(count: int) -> list[int]:
    with contextlib.ExitStack() as stack:
        return [stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(count)]


class Servers(contextlib.ExitStack):
    def __init__(self) -> None:
        super().__init__()
        # Not pytest's folder: that is hidden from the far side, and too deep for a socket's name.
        self.folder = Path(self.enter_context(tempfile.TemporaryDirectory(ignore_cleanup_errors=True)))
        self.folder.chmod(0o755)

    def serve(self, name: str, *words: object, env: dict[str, str] | None = None) -> subprocess.Popen[bytes]:
        log = self.enter_context((self.folder / f"{name}.out").open("w"))
        # The server dies with the tests, however they end.
        command = ["setpriv", "--pdeathsig", "KILL", *map(str, words)]
        process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, env=env)
        self.callback(process.wait)
        self.callback(process.kill)
        return process

    def wait_until_up(self, condition: Callable[[], bool], *processes: subprocess.Popen[bytes]) -> None:
        wait_for(lambda: any(process.poll() is not None for process in processes) or condition())
        logs = "".join(log.read_text() for log in self.folder.glob("*.out"))
        assert all(process.poll() is None for process in processes), logs


class SshHost:
    """Its logins print a banner, and see none of `hidden`: no files of ours, no Tilescope, no CUDA, no toolchain."""

    def __init__(self, servers: Servers, hidden: list[Path]) -> None:
        self.folder = folder = servers.folder
        self.home = folder / "home"
        (folder / "venv").mkdir()
        self.home.mkdir()
        for key in ("host_key", "user_key"):
            subprocess.run([program("ssh-keygen"), "-q", "-t", "ed25519", "-N", "", "-f", folder / key], check=True)
        hiding = "\n".join(f"[ ! -d {path} ] || mount -t tmpfs none {path}" for path in map(quoted, hidden))
        options = shlex.join(f"{name}={value}" for name, value in SANITIZER_OPTIONS.items())
        (folder / "login").write_text(
            f"set -e\nmount --bind {quoted(sys.prefix)} {folder}/venv\n{hiding}\ncd {self.home}\n"
            f"printf 'Welcome to the far side\\nLast login: never'\necho $PPID > {folder}/session\n"
            f"exec env -i HOME={self.home} PATH=/usr/bin:/bin VIRTUAL_ENV={folder}/venv CUDA_VISIBLE_DEVICES= "
            f'{options} sh -c "$SSH_ORIGINAL_COMMAND"\n'
        )
        (port,) = free_ports(1)
        (folder / "sshd_config").write_text(
            f"ListenAddress 127.0.0.1:{port}\nHostKey {folder}/host_key\nAuthorizedKeysFile {folder}/user_key.pub\n"
            "PidFile none\nStrictModes no\nUsePAM no\nPasswordAuthentication no\nKbdInteractiveAuthentication no\n"
            f"ForceCommand exec unshare --mount {' '.join(AS_ROOT)} sh {folder}/login\n"
        )
        (folder / "known_hosts").write_text(f"[127.0.0.1]:{port} {(folder / 'host_key.pub').read_text()}")
        (folder / "ssh_config").write_text(
            f"Host far\nHostName 127.0.0.1\nPort {port}\nIdentityFile {folder}/user_key\nIdentitiesOnly yes\n"
            f"IdentityAgent none\nUserKnownHostsFile {folder}/known_hosts\nBatchMode yes\n"
            "KexAlgorithms curve25519-sha256\n"
        )
        self.runner = f"ssh -F {folder}/ssh_config far"
        start = shlex.join([program("sshd"), "-D", "-e", "-f", f"{folder}/sshd_config"])
        if os.geteuid() == 0:
            # As root it wants a user and a folder of fixed names, which only it is made to see.
            (folder / "passwd").write_text(Path("/etc/passwd").read_text() + "sshd:x:65533:65534::/:/bin/false\n")
            start = f"mount --bind {folder}/passwd /etc/passwd; mount -t tmpfs none /run; mkdir /run/sshd; exec {start}"
            start = shlex.join(["unshare", "--mount", "sh", "-ec", start])
        server = servers.serve("sshd", *shlex.split(start))
        servers.wait_until_up(lambda: "listening" in (folder / "sshd.out").read_text(), server)

    def run(self, command: str) -> subprocess.CompletedProcess[str]:
        return subprocess.run([*self.runner.split(), command], capture_output=True, text=True, stdin=subprocess.DEVNULL)

    def session(self) -> int:
        """The process of sshd that carries the newest connection."""
        return int((self.folder / "session").read_text())


def quoted(path: object) -> str:
    return shlex.quote(str(path))


class Slurm:
    """Two CPUs, whatever the machine has. A job of the partition `urgent` pre-empts those of the usual one."""

    def __init__(self, servers: Servers) -> None:
        folder = servers.folder
        key = folder / "munge.key"
        key.write_bytes(os.urandom(128))
        key.chmod(0o600)
        munge = servers.serve(
            *("munged", program("munged"), "--foreground", "--force", f"--key-file={key}", f"--socket={folder}/munge"),
            *(f"--pid-file={folder}/munge.pid", f"--seed-file={folder}/munge.seed"),
        )
        servers.wait_until_up((folder / "munge").exists, munge)
        controller, node = free_ports(2)
        host, user = socket.gethostname().split(".")[0], getpass.getuser()
        settings = f"""
            ClusterName=tests
            SlurmctldHost={host}(127.0.0.1)
            SlurmctldPort={controller}
            SlurmdPort={node}
            SlurmUser={user}
            SlurmdUser={user}
            AuthInfo=socket={folder}/munge
            StateSaveLocation={folder}/state
            SlurmdSpoolDir={folder}/spool
            SlurmctldPidFile={folder}/slurmctld.pid
            SlurmdPidFile={folder}/slurmd.pid
            PlugStackConfig=/dev/null
            MailProg=/bin/true
            MpiDefault=none
            ProctrackType=proctrack/linuxproc
            TaskPlugin=task/none
            SelectType=select/cons_tres
            SelectTypeParameters=CR_CPU
            SchedulerType=sched/builtin
            SchedulerParameters=batch_sched_delay=0,sched_interval=1,sched_min_interval=0
            SlurmdParameters=config_overrides
            PreemptType=preempt/partition_prio
            PreemptMode=CANCEL
            EnforcePartLimits=ALL
            ReturnToService=2
            MessageTimeout=60
            KillWait=2
            NodeName=node NodeHostname={host} NodeAddr=127.0.0.1 CPUs=2
            PartitionName=usual Nodes=node Default=YES PriorityTier=1
            PartitionName=urgent Nodes=node PriorityTier=2 PreemptMode=OFF
        """
        (folder / "slurm.conf").write_text("".join(line.strip() + "\n" for line in settings.splitlines()))
        for name in ("state", "spool"):
            (folder / name).mkdir()
        self.settings = {"SLURM_CONF": str(folder / "slurm.conf")}
        self.environment = {"PATH": os.environ["PATH"]} | self.settings
        daemons = [servers.serve("slurmctld", program("slurmctld"), "-D", env=self.environment)]
        servers.wait_until_up(lambda: "Running as primary" in (folder / "slurmctld.out").read_text(), *daemons)
        slurmd = [program("slurmd"), "-D", "-N", "node", "-d", program("slurmstepd")]
        daemons.append(servers.serve("slurmd", *slurmd, env=self.environment))
        servers.wait_until_up(lambda: "idle" in self("sinfo", "--noheader", "--format=%T").split(), *daemons)
        servers.callback(self.clear)

    def __call__(self, *words: str) -> str:
        return subprocess.run(words, env=self.environment, cwd="/", capture_output=True, text=True, check=True).stdout

    def jobs(self, states: str = "PENDING,RUNNING,COMPLETING") -> list[str]:
        return self("squeue", "--noheader", "--array", "--format=%i", f"--states={states}").split()

    def clear(self) -> None:
        self("scancel", "--quiet", f"--user={getpass.getuser()}")
        wait_for(lambda: not self.jobs())


@contextlib.contextmanager
def ssh_host(hidden: list[Path]) -> Iterator[SshHost]:
    if subprocess.run(["unshare", "--mount", *AS_ROOT, "true"], capture_output=True).returncode != 0:
        pytest.skip("this system gives no mount namespace, in which to hide our files from the far side")
    with Servers() as servers:
        yield SshHost(servers, hidden)


@contextlib.contextmanager
def slurm_cluster() -> Iterator[Slurm]:
    if os.geteuid() != 0:
        pytest.skip("slurmd starts jobs only as root")
    with Servers() as servers:
        yield Slurm(servers)
