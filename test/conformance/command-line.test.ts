// The built command with the real OpenSSH client, the real Ansible and a real terminal.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { generateKeyPair } from '../../src/guest/keys.ts';
import { CLI_BINARY, cliWith, run, simulate, temporaryDirectory } from '../support/harness.ts';

async function fleet() {
  const pve = await simulate();
  const state = join(temporaryDirectory(), "Ann's state");
  const cli = cliWith({ ...pve.env, XDG_STATE_HOME: state });
  expect(await cli(['create', 'Web', '--count', '2'])).toMatchObject({ code: 0 });
  const pinAnotherKey = () =>
    writeFileSync(
      join(state, 'pve-provision/machines/Web-1/known_hosts'),
      `web-1 ${generateKeyPair().publicKey}\n`,
    );
  return { cli, pinAnotherKey };
}

test('ssh runs a command, and refuses a host that has another key', async () => {
  const { cli, pinAnotherKey } = await fleet();

  expect(await cli(['ssh', 'Web-1', 'whoami'])).toMatchObject({ code: 0, stdout: 'service\n', stderr: '' });
  expect(await cli(['ssh', 'Web-1', '--', 'exit', '9'])).toMatchObject({ code: 9 });
  pinAnotherKey();
  expect(await cli(['ssh', 'Web-1', 'whoami'])).toMatchObject({
    code: 255,
    stderr: expect.stringContaining('Host key verification failed'),
  });
});

test('Ansible reaches a group through the inventory as it is, and checks the host keys', async () => {
  const { cli, pinAnotherKey } = await fleet();
  const inventory = join(cli.home, 'inventory.yaml');
  writeFileSync(inventory, (await cli(['inventory'])).stdout);
  // The simulated guests have no Python, and no shared connection may outlive the test.
  const env = { HOME: cli.home, LC_ALL: 'C.UTF-8', ANSIBLE_SSH_ARGS: '-o ControlMaster=no' };
  const ansible = () =>
    run('ansible', ['-i', inventory, 'Web', '-m', 'raw', '-a', 'whoami', '--one-line'], env);
  const reached = await ansible();

  expect(reached).toMatchObject({ code: 0, stderr: expect.not.stringMatching(/group|inventory/i) });
  expect(reached.stdout.match(/^Web-\d .*service/gm)).toHaveLength(2);
  pinAnotherKey();
  expect((await ansible()).stdout).toMatch(/^Web-1 \| UNREACHABLE/m);
});

test.for([
  [24, /✔ web +\S+ {2}Ready at 127\./],
  [0, /web: Ready at 127\./],
] as const)('create shows its progress on a terminal of %i rows', async ([rows, outcome]) => {
  const pve = await simulate();
  const env = { ...pve.env, HOME: temporaryDirectory(), TERM: 'xterm', CLI_BINARY };
  const line = `stty rows ${rows} cols 80; "$CLI_BINARY" create web`;

  expect(await run('script', ['-qec', line, '/dev/null'], env)).toMatchObject({
    code: 0,
    stdout: expect.stringMatching(outcome),
  });
});
