"""A fresh Debian system in a folder, with one ordinary user. Its commands see none of the host's files or processes."""

import os
import shlex
import shutil
import subprocess
from pathlib import Path

RELEASE = "bookworm"
HOME = "/home/user"

# How the host reaches its package indexes.
NETWORK_FILES = ["/etc/resolv.conf", "/etc/hosts", "/etc/pip.conf"]
NETWORK_VARIABLES = ["PIP_INDEX_URL", "PIP_DEFAULT_TIMEOUT", "http_proxy", "https_proxy", "no_proxy"]
LOCAL_CERTIFICATES = "/usr/local/share/ca-certificates"

# The shell stays as the first process, to collect orphans. When it ends, all else in there does.
ENTER = """
set -e
mount --bind "$1" "$1"
cd "$1"
mount -t proc proc proc
mount -t sysfs -o ro sysfs sys
mount -t devpts -o newinstance,ptmxmode=666 devpts dev/pts
mount -t tmpfs tmpfs dev/shm
[ -z "$2" ] || mount --bind -o ro "$2" srv
pivot_root . mnt
cd /
umount -l /mnt
shift 2
"$@"
"""


def host_sources() -> list[str]:
    """The lines of a sources.list for Debian's own archives, as the host's apt knows them."""
    command = ["apt-get", "indextargets", "--format", "deb $(REPO_URI) $(RELEASE) main", "Origin: Debian"]
    lines = set(subprocess.check_output(command, text=True).splitlines())
    return sorted(line for line in lines if line.split()[2] in (RELEASE, f"{RELEASE}-updates", f"{RELEASE}-security"))


class Root:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.lent_folder = ""  # Of the host, to be seen read-only as /srv.
        self.variables = {name: os.environ[name] for name in NETWORK_VARIABLES if name in os.environ}
        self.variables |= {"LANG": "C.UTF-8", "PIP_CERT": "/etc/ssl/certs/ca-certificates.crt"}

    def bootstrap(self, sources: list[str]) -> None:
        mirror = next(line.split()[1] for line in sources if line.split()[2] == RELEASE)
        command = ["debootstrap", "--variant=minbase", "--include=ca-certificates", RELEASE, self.folder, mirror]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        self.path("/etc/apt/sources.list").write_text("\n".join(sources) + "\n")
        self.path("/etc/dpkg/dpkg.cfg.d/no-sync").write_text("force-unsafe-io\n")
        for name in filter(os.path.exists, NETWORK_FILES):
            shutil.copy(name, self.path(name))
        if os.path.isdir(LOCAL_CERTIFICATES):
            shutil.copytree(LOCAL_CERTIFICATES, self.path(LOCAL_CERTIFICATES), dirs_exist_ok=True)
        self.run("update-ca-certificates && useradd --create-home user && apt-get -q update", user="root")

    def copy_to(self, folder: Path) -> "Root":
        subprocess.run(["cp", "-a", self.folder, folder], check=True)
        return Root(folder)

    def path(self, inside: str | Path) -> Path:
        return self.folder / str(inside).lstrip("/")

    def command(self, script: str, user: str = "user", **variables: str) -> list[str]:
        home = "/root" if user == "root" else HOME
        search = "/usr/local/bin:/usr/bin:/bin" + ":/usr/sbin:/sbin" * (user == "root")
        environment = {"HOME": home, "USER": user, "PATH": search} | self.variables | variables
        return [
            *("unshare", "--mount", "--pid", "--fork", "--kill-child", "sh", "-c", ENTER, "enter"),
            *(str(self.folder), self.lent_folder),
            *("setpriv", "--reuid", user, "--regid", user, "--init-groups", "env", "-i", "-C", home),
            *(f"{name}={value}" for name, value in environment.items()),
            *("bash", "-ec", script),
        ]

    def run(self, script: str, user: str = "user", status: int = 0, is_shown: bool = False, **variables: str) -> str:
        """Returns all that it printed, unless that is shown as it comes."""
        print(f"  {user}$ {script}", flush=True)
        output = None if is_shown else subprocess.PIPE
        command = self.command(script, user, **variables)
        done = subprocess.run(command, stdin=subprocess.DEVNULL, stdout=output, stderr=subprocess.STDOUT, text=True)
        assert done.returncode == status, f"exit status {done.returncode}\n{done.stdout or ''}"
        return done.stdout

    def install(self, *packages: str) -> None:
        script = f"apt-get -q install -y --no-install-recommends {shlex.join(packages)}"
        self.run(script, user="root", DEBIAN_FRONTEND="noninteractive")
