"""A controller and hosts that run real sshd, in namespaces on one bridge."""

import json
import os
import shutil
from pathlib import Path

from rigs.network_lab import Namespace
from rigs.product import ROOT, SERVERS, run, why_no_namespaces

CONTROLLER = "192.0.2.1"
SSHD = SERVERS / "usr/sbin/sshd"
# The hosts share this machine's files, so each gets its own of all that a playbook writes to.
BOOT = """hostname {name}; mount --bind {home}/etc /etc; mount --bind {home}/var /var
mount --bind {home}/bin /usr/local/bin; mount -t tmpfs none /run; mkdir /run/sshd
echo sshd:x:901:65534::/run/sshd:/bin/false >> /etc/passwd
exec {sshd} -D -f /dev/null -h {key} -o AuthorizedKeysFile={key}.pub -o StrictModes=no \\
  -o PidFile=none -o 'Subsystem=sftp internal-sftp'"""


def why_unavailable():
    if not SSHD.exists() or not shutil.which("ansible-playbook"):
        return "sshd or Ansible is missing; scripts/test installs them"
    return why_no_namespaces()


class Host:
    def __init__(self, lab, name, number):
        self.home, self.address = lab.folder / name, f"192.0.2.{number}"
        self.net = Namespace()
        for folder in ("var/lib", "var/tmp", "var/log", "bin"):
            (self.home / folder).mkdir(parents=True)
        run("cp", "-a", "/etc", self.home)
        (self.home / "etc/shadow").write_text("root:*:1::::::\n")
        lab.controller.sh(f"""
            ip link add {name} type veth peer name eth0 netns {self.net.holder.pid}
            ip link set {name} master switch up""")
        self.net.sh(f"""ip addr add {self.address}/24 dev eth0 valid_lft 900 preferred_lft 900
            ip link set eth0 up; ip route add default via {CONTROLLER}""")
        script = self.home / "boot"
        script.write_text(BOOT.format(name=name, home=self.home, sshd=SSHD, key=lab.key))
        # Killing the first process of a PID namespace ends every session and job in it.
        self.net.start(f"unshare -mupf --kill-child --mount-proc sh -e {script}")
        self.net.wait_for("cat /proc/net/tcp", ":0016 ")
        pid = self.net.processes[-1].pid
        self.enter = [
            "nsenter",
            "-t",
            Path(f"/proc/{pid}/task/{pid}/children").read_text().strip(),
            "-m",
            "-n",
            "-p",
        ]


class SshLab:
    def __init__(self, folder):
        self.folder, self.key, self.hosts = folder, folder / "key", {}
        run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", self.key)
        self.controller = Namespace()
        self.controller.sh(f"""
            ip link add switch type bridge; ip addr add {CONTROLLER}/24 dev switch
            ip link set switch up""")

    def add(self, name):
        self.hosts[name] = Host(self, name, 10 + len(self.hosts))
        return self.hosts[name]

    def playbook(self, name, groups, *flags, **variables):
        """The command and its environment. `groups` maps each group's hosts to their settings."""
        inventory = {
            group: {
                "hosts": {
                    host: {"ansible_host": self.hosts[host].address} | own
                    for host, own in hosts.items()
                }
            }
            for group, hosts in groups.items()
        }
        variables |= {"ansible_user": "root", "ansible_python_interpreter": "/usr/bin/python3"}
        (self.folder / "inventory.json").write_text(
            json.dumps(inventory | {"all": {"vars": variables}})
        )
        options = f"-F /dev/null -i {self.key} -o UserKnownHostsFile=/dev/null"
        options += " -o StrictHostKeyChecking=no -o ServerAliveInterval=1"
        settings = {
            "ANSIBLE_SSH_ARGS": f"{options} -o ControlMaster=auto -o ControlPersist=3",
            "ANSIBLE_HOME": str(self.folder / "ansible"),
            "ANSIBLE_SSH_CONTROL_PATH": f"/tmp/assay-lab-{os.getpid()}-%%C",
            "ANSIBLE_REMOTE_TMP": "/var/tmp/ansible",
            "ANSIBLE_ASYNC_DIR": "/var/tmp/ansible-async",
            "ANSIBLE_PIPELINING": "1",
            "ANSIBLE_TIMEOUT": "3",
            "PWD": str(self.folder),
            "LC_ALL": "C.UTF-8",
        }
        command = [
            "ansible-playbook",
            "-i",
            self.folder / "inventory.json",
            ROOT / f"ansible/playbooks/{name}.yml",
        ]
        return [*self.controller.enter, *command, *flags], settings

    def play(self, *arguments, **variables):
        command, settings = self.playbook(*arguments, **variables)
        return run(*command, timeout=400, **settings)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for namespace in (*(host.net for host in self.hosts.values()), self.controller):
            namespace.close()
