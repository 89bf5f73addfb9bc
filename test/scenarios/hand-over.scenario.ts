import { expect, test, vi } from 'vitest';
import { beginCreate, BOOT, create, failureOf, finishCreate } from './support/machines.ts';

const REBOOT = 'power_state: {mode: reboot}';

test('a reboot that the user-data asks for is over before the hand-over, even if it turned cloud-init off', async () => {
  const { ssh } = await create('reboot', {
    'cloud-config': `#cloud-config\nruncmd: [touch /etc/cloud/cloud-init.disabled /run/first-boot]\n${REBOOT}`,
  });

  expect(await ssh('ls /etc/cloud')).toContain('cloud-init.disabled');
  expect(await ssh('ls /run')).not.toContain('first-boot');
});

test("a script's reboot is waited for, even while logind holds it back", async () => {
  const script = [
    '#!/bin/sh',
    'mkdir -p /run/systemd/logind.conf.d',
    "printf '[Login]\\nInhibitDelayMaxSec=20\\n' > /run/systemd/logind.conf.d/zz-hold.conf",
    'systemctl restart systemd-logind',
    'systemd-run systemd-inhibit --what=shutdown --mode=delay --who=scenario sleep 600',
    'until systemd-inhibit --list | grep -q scenario; do sleep 1; done',
    'touch /run/first-boot',
    'systemctl reboot',
  ];
  const { ssh } = await create('held', { 'cloud-config': script.join('\n') });

  expect(await ssh('ls /run')).not.toContain('first-boot');
});

test('an apt lock that a script leaves held is waited for, and a shutdown that is hours away is not', async () => {
  // The hook runs with the lock taken, and its failure ends apt before it fetches anything.
  const hook = 'touch /run/held; until [ -e /run/let-go ]; do sleep 1; done; false';
  const script = [
    '#!/bin/sh',
    'shutdown -h +600',
    `systemd-run apt-get update -o 'APT::Update::Pre-Invoke::=${hook}'`,
    'until [ -e /run/held ]; do sleep 1; done',
  ];
  const creation = beginCreate('lock', { 'cloud-config': script.join('\n') });
  const holderNamed = () => creation.messages.some((message) => /held by apt-get \(pid \d+\)/.test(message));
  let hasEnded = false;
  void Promise.allSettled([creation.created]).then(() => (hasEnded = true));

  await vi.waitUntil(() => holderNamed() || hasEnded, BOOT);
  await creation.sshAt(creation.found().address, 'test -e /run/held');
  expect(hasEnded).toBe(false);
  await creation.sshAt(creation.found().address, 'sudo -n touch /run/let-go');

  const { ssh } = await finishCreate(creation);
  expect(await ssh('sudo -n cat /proc/locks')).not.toContain(
    `:${await ssh('stat -c %i /var/lib/apt/lists/lock')} `,
  );
});

test.each([
  ['', 'fail', ''],
  [', also when a reboot follows', 'fail-reboot', REBOOT],
])("a failing script's words are in the error%s", async (_, label, afterwards) => {
  const error = await failureOf(label, {
    'cloud-config': `#cloud-config\nruncmd: ['echo the frobnicator is $((6 * 7)) short >&2; exit 3']\n${afterwards}`,
  });

  expect(error.code).toBe('cloud-init');
  expect(error.message).toContain('the frobnicator is 42 short');
  expect(error.message).toMatch(/module scripts.user/);
});
