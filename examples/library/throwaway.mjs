// A machine for the length of one job. Needs PVE_URL, PVE_TOKEN_ID, PVE_TOKEN_SECRET and PVE_TEMPLATE.
import { execFileSync } from 'node:child_process';
import { createMachine, forgetMachine } from 'docker-machine-driver-pve';

const { env } = process;
const name = 'job-1';
const directory = `./${name}`;
const sshPort = env.PVE_SSH_PORT ?? '22';

// Ctrl-C then rolls the create back, instead of leaving half a machine.
const interruption = new AbortController();
process.once('SIGINT', () => interruption.abort());

const machine = await createMachine(
  name,
  {
    url: env.PVE_URL,
    'token-id': env.PVE_TOKEN_ID,
    'token-secret': env.PVE_TOKEN_SECRET,
    'ca-cert': env.PVE_CA_CERT,
    template: env.PVE_TEMPLATE,
    memory: '2G',
    'ssh-user': 'worker',
    'ssh-port': sshPort,
  },
  {
    directory,
    signal: interruption.signal,
    onProgress: ({ level, message }) => level !== 'debug' && console.error(message),
  },
);

try {
  // The directory holds the login key, and the host key under the machine's name.
  const keys = ['-i', `${directory}/id_rsa`, '-o', `UserKnownHostsFile=${directory}/known_hosts`];
  const target = ['-o', `HostKeyAlias=${name}`, '-p', sshPort, `worker@${await machine.address()}`];
  execFileSync('ssh', [...keys, ...target, 'hostname'], { stdio: 'inherit' });
} finally {
  await machine.remove();
  forgetMachine(directory);
}
