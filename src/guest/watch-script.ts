// Follows the guest's boot from inside. It is in cloud-init's own language, Python, and starts no program on
// the usual path: each would delay the hand-over, and take the CPU from the boot that it waits for.
import { AGENT_INSTALLED, FIND_PYTHON, HELPER_FLAG } from '../cloud-init/first-boot.ts';
import { SHELL_PRELUDE } from './evidence-script.ts';

const BASICS = String.raw`
import os, select, time
try:
    import ctypes
except ImportError:
    ctypes = None
said = None

def library(name):
    try:
        return ctypes and ctypes.CDLL(name)
    except OSError:
        return None

def say(*words):
    global said
    if words != said:
        said = words
        os.write(1, " ".join(words).encode("latin1") + b"\n")

def read(path):
    try:
        with open(path, "rb") as file:
            return file.read().decode("latin1")
    except OSError:
        return ""

def stat(path):
    try:
        return os.stat(path)
    except OSError:
        return None

def shell(command):
    from subprocess import DEVNULL, PIPE, run
    return run(["sh", "-c", ${JSON.stringify(SHELL_PRELUDE)} + command], stdin=DEVNULL, stdout=PIPE).stdout.decode("latin1").strip()
`;

const SHUTDOWN = String.raw`
systemd = library("libsystemd.so.0")

def ask_bus():
    if not systemd:
        return False, None
    bus, is_held, state, out = ctypes.c_void_p(), ctypes.c_int(), ctypes.c_char_p(), ctypes.byref
    def manager(name):
        return bus, b"org.freedesktop." + name, b"/org/freedesktop/" + name, b"org.freedesktop." + name + b".Manager"
    if systemd.sd_bus_open_system(out(bus)) >= 0:
        systemd.sd_bus_get_property_trivial(*manager(b"login1"), b"PreparingForShutdown", None, ord("b"), out(is_held))
        systemd.sd_bus_get_property_string(*manager(b"systemd1"), b"SystemState", None, out(state))
        systemd.sd_bus_flush_close_unref(bus)
    return is_held.value, state.value and state.value.decode()

def is_going_down():
    if not os.path.isdir("/run/systemd/system"):
        return False
    # A shutdown that is hours away, as on a machine that is meant to expire, is no part of this boot.
    scheduled = [int(line[5:]) / 1e6 for line in read("/run/systemd/shutdown/scheduled").split() if line.startswith("USEC=")]
    if any(due - time.time() <= 600 for due in scheduled):
        return True
    # logind holds a shutdown back for programs that ask it to, as unattended-upgrades does.
    is_held, state = ask_bus()
    # D-Bus is among the first to stop, and without it systemd answers only root. Later it answers nobody.
    return is_held or (state or shell("as_root systemctl is-system-running")) in ("stopping", "unknown", "")
`;

const PACKAGE_LOCKS = String.raw`
LOCKS = """/var/lib/dpkg/lock-frontend /var/lib/dpkg/lock /var/lib/apt/lists/lock /var/lib/apt/daily_lock
/var/cache/apt/archives/lock /var/lib/rpm/.rpm.lock /run/zypp.pid""".split()

def lock_holder():
    paths = [(str(found.st_ino), path) for path, found in zip(LOCKS, map(stat, LOCKS)) if found]
    for line in read("/proc/locks").splitlines():
        pid, file = line.split()[-4:-2]
        device, _, inode = file.rpartition(":")
        # An inode's number recurs on other filesystems. On btrfs only the mount table names the device as /proc/locks does.
        for path in (path for number, path in paths if number == inode):
            if device == shell("printf %02x:%02x $(findmnt -nfo MAJ:MIN -T " + path + " | tr : ' ')"):
                return "%s (pid %s)" % (read("/proc/%s/comm" % pid).strip() or "a package job", pid)
`;

const FOLLOW = String.raw`
run, done_once, flag = "/run/cloud-init/", "/var/lib/cloud/instance/sem/", "${HELPER_FLAG}"

${AGENT_INSTALLED}
def cloud_init_runs():
    return any("bin/cloud-init" in read("/proc/%s/cmdline" % pid) for pid in os.listdir("/proc") if pid.isdigit())

def has_result():
    return bool(read(run + "result.json"))

# User-data may turn cloud-init off and then reboot. The outcome is then that of the boot before.
if not os.path.exists(run + "status.json") and not cloud_init_runs():
    run = "/var/lib/cloud/data/"
    if not has_result():
        say('status {"v1":{"boot":{"errors":["an earlier boot, which it never finished; it is turned off in this one"]}}}')
        say("ready")
        raise SystemExit

libc, IN_CREATE = library(None), 0x100
news = libc.inotify_init() if libc else -1
if news >= 0:
    libc.inotify_add_watch(news, run.encode(), IN_CREATE)
# Code is slow on its first run, so that is got over with while there is nothing else to do.
if not has_result():
    ask_bus(), lock_holder()
while not has_result():
    stage = read(run + "status.json").partition('"stage": "')[2].partition('"')[0]
    if stage:
        say("stage", stage)
    if select.select([news] if news >= 0 else [], [], [], 0.25)[0]:
        os.read(news, 4096)

say("agent", "yes" if agent_installed() else "no")
say("status", read(run + "status.json").replace("\n", ""))
scripts, helper = stat(done_once + "config_scripts_user"), stat(flag)
if helper and (not scripts or scripts.st_mtime < helper.st_mtime):
    for line in shell(r"own_output | sed -n 's/.*\(Running module .* failed\).*/\1/p'").splitlines():
        say("earlier", line)

# power_state asks for its reboot from a child that outlives cloud-init.
while os.path.exists(done_once + "config_power_state_change") and cloud_init_runs():
    time.sleep(0.1)
while is_going_down():
    say("rebooting")
    time.sleep(1)
for holder in iter(lock_holder, None):
    say("locked", holder)
    time.sleep(0.25)

try:
    os.write(os.open(flag, os.O_WRONLY), b"done\n")
except OSError:  # the helper has ended already
    pass
say("ready")
`;

/**
 * Prints a line for each event: `stage NAME`, `agent yes|no`, `status JSON` when cloud-init has finished,
 * `earlier LINE` for a module that failed before a reboot, `rebooting`, `locked HOLDER`, and last `ready`.
 */
export const WATCH_SCRIPT = `exec ${FIND_PYTHON} -IS - <<'END'${BASICS}${SHUTDOWN}${PACKAGE_LOCKS}${FOLLOW}END\n`;
