import { fileURLToPath } from 'node:url';
import { expect, test } from 'vitest';
import { run } from '../support/harness.ts';

test('the demo creates, reaches and removes a machine with Node alone, and says that it is simulated', async () => {
  const demo = fileURLToPath(new URL('demo.ts', import.meta.url));
  const { code, stdout, stderr } = await run(process.execPath, ['--import', 'tsx', demo], { PATH: '' });

  expect(code, stderr).toBe(0);
  expect(stdout).toMatch(/^SIMULATED: /);
  expect(stdout).toContain('$ hostname\ndemo-1\n');
  expect(stdout).toContain('Left behind: 0 VMs, 0 ISOs.');
});
