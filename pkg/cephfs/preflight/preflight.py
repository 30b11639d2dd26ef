"""Tries what Ceph-CSI will do, with its user, and writes a JSON report. It runs in Ceph-CSI's image."""
import errno
import json
import os
import socket
import threading
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import cephfs
import rados

STEP_SECONDS = 20
target = json.loads(os.environ["TARGET"])
filesystem, group = target["filesystem"], target["group"]
scratch = "kubestead-preflight-" + uuid.uuid4().hex
report = {"failures": []}


def finish():
    with open(os.environ["REPORT"], "w") as out:
        json.dump(report, out, separators=(",", ":"))
    os._exit(0)  # The clients' threads may be stuck in a call.


def fail(name, number, text):
    report["failures"].append({"step": name, "errno": abs(number or 0), "text": text[:200]})


@contextmanager
def step(name, needed=False):
    def give_up():
        fail(name, errno.ETIMEDOUT, "no answer within %d s" % STEP_SECONDS)
        finish()

    watchdog = threading.Timer(STEP_SECONDS, give_up)
    watchdog.start()
    try:
        yield
    except Exception as error:
        fail(name, getattr(error, "errno", 0), str(error))
        if needed:
            finish()
    watchdog.cancel()


def banner(monitor):
    host, _, port = monitor.rpartition(":")
    try:
        with socket.create_connection((host.strip("[]"), int(port)), timeout=5) as connection:
            first = connection.makefile("rb").read(7)
    except OSError as error:
        return (error.strerror or str(error))[:40]
    return {b"ceph v0": "v1", b"ceph v2": "v2"}.get(first, "not Ceph")


def command(send, prefix, **args):
    status, output, text = send(json.dumps(dict(args, prefix=prefix, format="json")), b"")
    if status != 0:
        raise OSError(-status, text)
    return output


with ThreadPoolExecutor(len(target["monitors"])) as threads:
    report["monitors"] = list(threads.map(banner, target["monitors"]))
answering = [monitor for monitor, answer in zip(target["monitors"], report["monitors"]) if answer in ("v1", "v2")]
if not answering:
    finish()

with step("connect", needed=True):
    cluster = rados.Rados(rados_id=os.environ["CEPH_USER"], conf={"mon_host": ",".join(answering), "key": os.environ["CEPH_KEY"].strip()})
    cluster.connect()
    report["fsid"] = cluster.get_fsid()

with step("list", needed=True):
    report["release"] = json.loads(command(cluster.mon_command, "mon dump")).get("min_mon_release", 0)
    found = {one["name"]: one for one in json.loads(command(cluster.mon_command, "fs ls"))}
    report["filesystems"] = sorted(found)[:20]
with step("filesystem", needed=True):
    pools = found[filesystem]["data_pools"]
    report["pools"] = pools[:20]
with step("pool", needed=True):
    pool = pools[pools.index(target["pool"] or pools[0])]

with step("mgr"):
    try:
        command(cluster.mgr_command, "fs subvolumegroup getpath", vol_name=filesystem, group_name=group)
    except FileNotFoundError:
        # Only when it is missing: creating a group again resets its mode.
        command(cluster.mgr_command, "fs subvolumegroup create", vol_name=filesystem, group_name=group)
        report["createdGroup"] = True
    # No subvolume has this name, so this only asks whether the cap allows writes.
    command(cluster.mgr_command, "fs subvolume rm", vol_name=filesystem, group_name=group, sub_name=scratch, force=True)
group_exists = not report["failures"]

for name, where, namespace in (("metadata", found[filesystem]["metadata_pool"], target["radosNamespace"]), ("data", pool, "")):
    with step(name), cluster.open_ioctx(where) as objects:
        objects.set_namespace(namespace)
        objects.write_full(scratch, b"x")
        try:
            objects.read(scratch)
        finally:
            objects.remove_object(scratch)

if group_exists:
    with step("mds"):
        files = cephfs.LibCephFS(rados_inst=cluster)
        files.conf_set("client_permissions", "false")  # Only the caps are in question, not this process's user.
        files.mount(("/volumes/" + group).encode(), filesystem.encode())
        files.close(files.open("/" + scratch, "w", 0o600))
        files.unlink("/" + scratch)
        files.shutdown()  # Or the MDS would keep the session until it times out.
finish()
