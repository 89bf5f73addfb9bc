// Prepares what needs the network, then runs vitest, with this script's arguments, where there is none.
import { spawnSync } from 'node:child_process';
import { mkdirSync, rmSync } from 'node:fs';
import { delimiter, join, resolve } from 'node:path';
import { prepareClients } from '../scenarios/support/clients.ts';
import { isInstalled } from '../scenarios/support/programs.ts';
import { ensureImage } from './image.ts';

const PROGRAMS = 'ansible dnsmasq go ip mmdebstrap qemu-img qemu-system-x86_64 ssh sshd unshare'.split(' ');
const LOGS = resolve('.cache/lab-consoles');

function refuse(reason: string): never {
  process.stderr.write(`${reason}\n`);
  process.exit(2);
}

/** Nested virtualisation can offer a /dev/kvm in which guests hang. A kernel with no disk panics, and QEMU exits. */
function kvmBoots(image: string) {
  const kernel = ['-kernel', join(image, 'vmlinuz'), '-append', 'panic=-1', '-no-reboot'];
  const probe = spawnSync(
    'qemu-system-x86_64',
    ['-accel', 'kvm', '-nodefaults', '-display', 'none', ...kernel],
    {
      timeout: 5000,
      killSignal: 'SIGKILL',
    },
  );
  return probe.status === 0;
}

if (process.platform !== 'linux' || process.arch !== 'x64' || process.getuid?.() !== 0) {
  refuse('The lab needs root on Linux, on amd64.');
}
const missing = PROGRAMS.filter((program) => !isInstalled(program));
if (missing.length > 0)
  refuse(`The lab lacks ${missing.join(', ')}: it needs Go and test/lab/apt-packages.txt.`);

const image = ensureImage(process.env.LAB_DEBIAN || 'bookworm');
await prepareClients();
const accelerator = kvmBoots(image) ? 'kvm' : 'tcg';
rmSync(LOGS, { recursive: true, force: true });
mkdirSync(LOGS, { recursive: true });
process.stdout.write(`Guests boot ${image} with ${accelerator}; their consoles go to ${LOGS}\n`);

// Each process in this chain dies with its parent, and everything in the lab with the last of them.
const command = [
  ['setpriv', '--pdeathsig', 'KILL'],
  ['unshare', '--net', '--mount', '--pid', '--mount-proc', '--kill-child'],
  ['bash', 'test/lab/network.sh'],
  ['vitest', 'run', '--config', 'test/lab/vitest.config.ts', ...process.argv.slice(2)],
].flat();
const { status } = spawnSync(command[0], command.slice(1), {
  stdio: 'inherit',
  env: {
    ...process.env,
    PATH: join(image, 'bin') + delimiter + process.env.PATH,
    LAB_IMAGE: image,
    LAB_ACCELERATOR: accelerator,
    LAB_LOGS: LOGS,
  },
});
process.exit(status ?? 1);
