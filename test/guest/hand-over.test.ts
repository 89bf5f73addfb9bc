import { expect, test } from 'vitest';
import { concurrently, create, failureOf, simulate, watchForLitter } from '../support/harness.ts';

const SCRIPT_FAILED = [
  "('scripts_user', RuntimeError('Runparts: 1 failures (runcmd) in 1 attempted commands'))",
];
const said = ({ progress }, wanted) =>
  progress.filter(({ level }) => level === wanted).map(({ message }) => message);

async function failure(guests, options?) {
  const pve = await simulate({ guests });
  const noLitter = watchForLitter(pve);
  const error = await failureOf(create(pve, 'web-1', options));
  await noLitter();
  return error;
}

concurrently('the hand-over', () => {
  test('waits for cloud-init and then for the package lock, saying each once', async () => {
    const pve = await simulate({ guests: { cloudInitHangs: true, packageLock: 'apt-get (pid 812)' } });
    const onProgress = ({ message }) => {
      if (message.includes('stage modules-final'))
        void pve.guests.get('web-1').set({ cloudInitHangs: false });
      if (message.includes('apt-get')) void pve.guests.get('web-1').set({ packageLock: undefined });
    };
    expect(
      said(await create(pve, 'web-1', {}, { onProgress }), 'info').filter((line) =>
        line.startsWith('Waiting'),
      ),
    ).toEqual([
      'Waiting for cloud-init',
      'Waiting for cloud-init to finish (stage modules-final)',
      'Waiting for the package manager, held by apt-get (pid 812)',
    ]);
  });

  test('resumes dropped connections', async () => {
    const pve = await simulate({ guests: { droppedConnections: 2 } });
    await create(pve);
    expect(pve.guests.get('web-1').commands.map(({ command }) => command)).toEqual(
      Array(3).fill('sh -s watch'),
    );
  });

  test.each([true, 'with-new-address'])(
    'ends after a reboot (%s), and warns of a recoverable error once',
    async (reboots) => {
      const pve = await simulate({
        guests: { reboots, cloudInitWarnings: ['mirror is slow: token=abcdef'] },
      });
      const made = await create(pve);
      const guest = pve.guests.get('web-1');
      expect([guest.boots, guest.handedOver, made.machine.record.address]).toEqual([2, true, guest.address]);
      expect(said(made, 'warning')).toEqual(['cloud-init: mirror is slow: token=********']);
    },
  );

  test('works with a cloud-init that knows no recoverable errors', async () => {
    expect(said(await create(await simulate({ guests: { oldCloudInit: true } })), 'warning')).toEqual([]);
  });

  test("fails with the module and the script's last words, and no secret", async () => {
    const output = [
      ...Array.from({ length: 40 }, (_, line) => `line ${line}`),
      '+ \x1b[1mCATTLE_TOKEN\x1b[0m=hunter2a ./install.sh --token hunter2b https://jo:hunter2c@mirror.lan',
      '-----BEGIN RSA PRIVATE KEY-----\nhunter2d\n-----END RSA PRIVATE KEY-----',
      'joining with hunter2e-from-user-data',
      '10%\r100%\r',
      'E: no space left',
      ...Array(30).fill('ci-info: routine'),
    ].join('\n');
    const userData = '#cloud-config\nruncmd: ["TOKEN=hunter2e-from-user-data install"]';
    const { code, message } = await failure(
      { cloudInitErrors: SCRIPT_FAILED, output },
      { 'cloud-config': userData },
    );
    expect(code).toBe('cloud-init');
    expect(message).toMatch(
      /guest: 100%\n {2}guest: E: no space left\nRemoved VM 100[^]*module scripts_user: Runparts/,
    );
    expect(message).not.toMatch(/hunter2|line 0|ci-info/);
  });

  test('does not forget a failure from before a reboot', async () => {
    const { message } = await failure({
      reboots: true,
      earlierFailure: 'Running module scripts_user (<module>) failed',
    });
    expect(message).toContain('module scripts_user, before a reboot');
  });

  test("puts Rancher's remedy under the installer's own words", async () => {
    const output =
      '[FATAL]  Aborting system-agent installation due to requested strict CA verification with no CA checksum provided';
    expect((await failure({ cloudInitErrors: SCRIPT_FAILED, output })).message).toMatch(
      /guest: \[FATAL\][^]*set agent-tls-mode to system-store\.$/,
    );
  });

  test('cancels a script that never returns, and says where it hung', async () => {
    const output =
      '[ERROR]  000 received while testing Rancher connection. Sleeping for 5 seconds and trying again';
    const { code, message } = await failure(
      { cloudInitHangs: true, lastModule: 'scripts_user', output },
      { timeout: 6 },
    );
    expect(code).toBe('cloud-init');
    expect(message).toMatch(/000 received[^]*timed out after 6s .*last module was scripts_user.*server-url/);
  });

  test('names the holder of a package lock that is never freed', async () => {
    const { message } = await failure({ packageLock: 'unattended-upgr (pid 9)' }, { timeout: 6 });
    expect(message).toMatch(/package manager, held by unattended-upgr \(pid 9\)\. If the guest is only slow/);
  });

  test('gives up on a watch that keeps crashing, with its last words', async () => {
    const stderr = `Traceback${' and so on'.repeat(50)}\nOSError: cannot fork`;
    const { message } = await failure({ exec: () => ({ stdout: 'agent yes\n', stderr, code: 1 }) });
    expect(message).toContain('OSError: cannot fork');
  });

  test('keep-on-failure deletes a seed that was still being copied at the deadline', async () => {
    const pve = await simulate();
    const fault = pve.inject({ match: '/upload', holdTask: true });
    pve.inject({
      match: /GET .*\/tasks$|DELETE .*\/content/,
      after: () => setTimeout(() => fault.release(), 200),
    });
    const { message } = await failureOf(create(pve, 'web-1', { 'keep-on-failure': true, timeout: 3 }));
    await pve.tasksFinished();
    expect([message, pve.volumes('iso')]).toEqual([expect.stringContaining('Kept VM'), []]);
  });

  test('keep-on-failure keeps the guest running without its seed, and tells how to log in', async () => {
    const pve = await simulate({ guests: { cloudInitErrors: SCRIPT_FAILED } });
    const { message } = await failureOf(create(pve, 'web-1', { 'keep-on-failure': true }));
    expect(message).toContain(`/id_rsa -p ${pve.sshPort} service@${pve.guests.get('web-1').address}`);
    expect([pve.vm('web-1').status, pve.volumes('iso')]).toEqual(['running', []]);
  });
});
