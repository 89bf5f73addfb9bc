// `npm run demo`: the built command against the simulator, with nothing but Node.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { NodeSSH } from 'node-ssh';
import { guestTarget } from '../../src/guest/ssh.ts';
import { readRecord } from '../../src/machine/directory.ts';
import { startSimulator } from '../simulator/index.ts';

const CLI = fileURLToPath(new URL('../../bin/pve-provision', import.meta.url));
const NAME = 'demo-1';

console.log(
  'SIMULATED: the command, HTTPS and SSH are real; Proxmox and the guest are simulated on loopback.',
);
const pve = await startSimulator();
const state = mkdtempSync(join(tmpdir(), 'pve-demo-'));

async function provision(...args: string[]) {
  console.log(`\n$ pve-provision ${args.join(' ')}`);
  // No other variable is passed on, so a real PVE_* in this shell cannot reach the command.
  const env = { ...pve.env, XDG_STATE_HOME: state, TERM: process.env.TERM };
  const [code] = await once(spawn(process.execPath, [CLI, ...args], { env, stdio: 'inherit' }), 'exit');
  if (code !== 0) throw new Error(`pve-provision ${args[0]} ended with ${code}`);
}

/** `pve-provision ssh` would need OpenSSH. */
async function runOverSsh(command: string) {
  const directory = join(state, 'pve-provision', 'machines', NAME);
  const { address, hostKey } = readRecord(directory);
  console.log(`\nOver SSH to service@${address}, with the pinned host key:\n$ ${command}`);
  const { host, port, acceptsHostKey } = guestTarget(address!, pve.sshPort!, hostKey!);
  const privateKey = readFileSync(join(directory, 'id_rsa'), 'utf8');
  const ssh = await new NodeSSH().connect({
    host,
    port,
    username: 'service',
    privateKey,
    hostVerifier: acceptsHostKey,
  });
  console.log(await ssh.exec(command, []).finally(() => ssh.dispose()));
}

try {
  await provision('create', NAME, '--memory', '2G');
  await runOverSsh('hostname');
  await provision('rm', '--yes', NAME);
  const machines = pve.vms().filter(({ vmid }) => vmid !== pve.templateId);
  console.log(`\nSIMULATED: done. Left behind: ${machines.length} VMs, ${pve.volumes('iso').length} ISOs.`);
} finally {
  await pve.close();
  rmSync(state, { recursive: true });
}
