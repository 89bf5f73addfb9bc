import { renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { maskUserData } from '../../src/cli/mask-user-data.ts';
import { CLI_BINARY, cliWith, concurrently, run, simulate } from '../support/harness.ts';

async function withFiles(files: Record<string, string | Buffer>) {
  const pve = await simulate();
  const cli = cliWith(pve.env);
  for (const [name, content] of Object.entries(files)) writeFileSync(join(cli.home, name), content);
  return { pve, cli };
}

concurrently("the command line's files", () => {
  test('user-data from a pipe reaches every group', async () => {
    const { pve, cli } = await withFiles({ 'fleet.yaml': 'groups: {a: {}, b: {}}' });
    const line = `printf '#cloud-config\\ntimezone: UTC\\n' | "$0" create --config fleet.yaml --cloud-config /dev/stdin`;
    expect((await run('sh', ['-c', line, CLI_BINARY], { ...pve.env, HOME: cli.home }, cli.home)).code).toBe(
      0,
    );
    expect(['a', 'b'].map((name) => pve.guests.get(name).seed.config.timezone)).toEqual(['UTC', 'UTC']);
  });

  test('user-data that is not UTF-8 is refused, not altered', async () => {
    const { cli } = await withFiles({
      'data.yaml': Buffer.from('#cloud-config\npassword: päss\n', 'latin1'),
    });
    const { code, stderr } = await cli(['create', 'a', '--cloud-config', 'data.yaml']);
    expect([code, stderr]).toEqual([2, expect.stringContaining('not valid for encoding utf-8')]);
  });

  test("one config file takes no machine of another's, unless that file was moved", async () => {
    const { pve, cli } = await withFiles({
      'live.yaml': 'groups: {web: {}}',
      'trial.yaml': 'groups: {web: {}}',
    });
    await cli(['create', '--config', 'live.yaml']);
    for (const command of [['create'], ['rm', '--yes']]) {
      const { code, stderr } = await cli([...command, '--config', 'trial.yaml']);
      expect([code, stderr]).toEqual([2, expect.stringMatching(/web was created from .*live\.yaml/)]);
    }
    renameSync(join(cli.home, 'live.yaml'), join(cli.home, 'moved.yaml'));
    expect((await cli(['rm', '--yes', '--config', 'moved.yaml'])).code).toBe(0);
    expect(pve.vms()).toHaveLength(1);
  });

  test('checking a config file stops at a hundred problems', async () => {
    const { cli } = await withFiles({
      'bad.yaml': Array.from({ length: 500 }, (_, index) => `key${index}: 1\n`).join(''),
    });
    expect((await cli(['create', '--config', 'bad.yaml'])).stderr).toMatch(
      /^100 problems:[^]*Checking stopped there/,
    );
  });
});

test.each([
  'PrivateKey = hunter2',
  'PresharedKey = hunter2',
  'password   = hunter2',
  'DB_PASS=hunter2',
  'password: correct hunter2 battery',
])("%s is masked in a file's content", (line) => {
  const masked = maskUserData(
    `#cloud-config\nwrite_files:\n  - path: /etc/app\n    content: |\n      ${line}\n      port = 5\n`,
  );
  expect(masked).not.toContain('hunter2');
  expect(masked).toContain('port = 5');
});
