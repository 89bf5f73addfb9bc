// What the seed runs early in the guest's boot, as one `bootcmd` entry.

/** Exists while the helper runs. Writing anything into it ends the helper, which then deletes it. */
export const HELPER_FLAG = '/run/pve-first-boot';

/** Printed into cloud-init's output log, to tell this machine's output from its template's. */
export const FIRST_BOOT_LINE = 'docker-machine-driver-pve: first boot';

/**
 * Asking a silent agent blocks an API worker, and reading a VM's traffic counter does not. So once its agent
 * can answer, the guest sends more than this, in frames to its own MAC that go no further than the bridge.
 */
export const AGENT_READY_BYTES = 100_000;

/** A shell word for the Python that cloud-init brings, which RHEL 8 keeps off the path. */
export const FIND_PYTHON = '"$(command -v python3 || echo /usr/libexec/platform-python)"';

/** A Python function. */
export const AGENT_INSTALLED = `def agent_installed():
    return any(os.path.exists(d + "/qemu-ga") for d in ("/usr/sbin", "/usr/bin", "/usr/local/sbin", "/usr/local/bin"))
`;

export interface FirstBoot {
  /** Whether to answer on the agent's port while no real agent is installed. */
  standIn: boolean;
  /** Hosts whose neighbour tables should learn the guest. */
  announceTo: readonly string[];
  lifetimeSeconds: number;
}

// Two datasources without `None` make cloud-init stay off in a boot with no seed, instead of taking the
// machine for a new one and replacing its name, network and host keys. A new seed still wakes it, unless
// the CD driver loads only after cloud-init has looked. There it is told to keep this instance until it is cleaned.
const LAUNCHER = `
keep_instance=/var/lib/cloud/instance/manual-clean
if [ -e $keep_instance ]; then
  blkid -L CIDATA >/dev/null || exit 0
elif grep -s ^FS_LABELS= /run/cloud-init/ds-identify.log | head -n 1 | grep -qv CIDATA; then
  : > $keep_instance
else
  echo 'datasource_list: [ NoCloud, ConfigDrive ]' > /etc/cloud/cloud.cfg.d/zz-pve-seed.cfg
fi
[ -e /var/lib/cloud/instance/sem/config_ssh ] || echo '${FIRST_BOOT_LINE}'
: > ${HELPER_FLAG}
chmod 622 ${HELPER_FLAG}
${FIND_PYTHON} -ISc "$@" </dev/null >/dev/null 2>&1 &
`;

const HELPER = String.raw`
import json, os, select, socket, sys, time
lifetime, port_path, *hosts = sys.argv[1:]

def announce():
    for host in hosts:
        try:
            with socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET, socket.SOCK_DGRAM) as udp:
                udp.sendto(b"", socket.MSG_DONTROUTE | socket.MSG_DONTWAIT, (host, 9))
        except OSError:
            pass

${AGENT_INSTALLED}
def agent_started():
    units = "/run/systemd/units"
    return os.path.lexists(units + "/invocation:qemu-guest-agent.service") if os.path.isdir(units) else agent_installed()

def signal_agent_ready():
    for _, name in socket.if_nameindex():
        try:
            if os.path.exists("/sys/class/net/%s/device" % name):
                with socket.socket(socket.AF_PACKET, socket.SOCK_RAW) as link:
                    link.bind((name, 0))
                    frame = (link.getsockname()[4] * 2 + b"\x88\xb5").ljust(500, b"\0")  # an ethertype for local use
                    for _ in range(${AGENT_READY_BYTES} // 400):
                        link.send(frame)
                return True
        except OSError:  # the NIC is down
            pass
    return False

def interfaces():
    found = {}
    for line in os.popen("PATH=$PATH:/sbin:/usr/sbin ip -o address show scope global -tentative"):
        _, name, family, cidr = line.split()[:4]
        address, _, prefix = cidr.partition("/")
        with open("/sys/class/net/%s/address" % name) as mac:
            entry = found.setdefault(name, {"name": name, "hardware-address": mac.read().strip(), "ip-addresses": []})
        entry["ip-addresses"].append(
            {"ip-address": address, "prefix": int(prefix or 32), "ip-address-type": "ipv4" if family == "inet" else "ipv6"})
    return list(found.values())

def answer(request):
    command, lead = request.get("execute"), b""
    if command == "guest-sync-delimited":
        lead, reply = b"\xff", {"return": request["arguments"]["id"]}
    elif command == "guest-ping":
        reply = {"return": {}}
    elif command == "guest-network-get-interfaces":
        reply = {"return": interfaces()}
    else:
        reply = {"error": {"class": "CommandNotFound", "desc": "no guest agent is installed"}}
    return lead + json.dumps(reply).encode() + b"\n"

def serve(port, pending):
    if not select.select([port], [], [], 0.1)[0]:
        return pending
    data = os.read(port, 4096)
    if not data:  # nobody is on the host's end
        time.sleep(0.1)
        return b""
    *lines, pending = (pending + data).replace(b"\xff", b"").split(b"\n")
    os.write(port, b"".join(answer(json.loads(line.decode())) for line in lines if line.strip()))
    return pending

port, pending, announced, signalled = None, b"", 0, not port_path
deadline = time.monotonic() + int(lifetime)
while time.monotonic() < deadline and not os.path.getsize("${HELPER_FLAG}"):
    if time.monotonic() - announced > 1:
        announced = time.monotonic()
        announce()
    if not signalled and (port is not None or agent_started()):
        signalled = signal_agent_ready()
    try:
        if port_path and not agent_installed():
            if port is None:
                port = os.open(port_path, os.O_RDWR | os.O_NONBLOCK)
            pending = serve(port, pending)
            continue
        if port is not None:  # only one program can hold the port
            os.close(port)
            port = None
    except (OSError, ValueError, KeyError):
        pending = b""
    time.sleep(0.25)
os.unlink("${HELPER_FLAG}")
`;

export function firstBootCommand({ standIn, announceTo, lifetimeSeconds }: FirstBoot): string[] {
  const port = standIn ? '/dev/virtio-ports/org.qemu.guest_agent.0' : '';
  return ['sh', '-c', LAUNCHER, 'sh', HELPER, String(lifetimeSeconds), port, ...announceTo];
}
