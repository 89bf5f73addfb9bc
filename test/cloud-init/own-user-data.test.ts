import { describe, expect, it } from 'vitest';
import { readOwnUserData } from '../../src/cloud-init/own-user-data.ts';
import { failureOf } from '../support/harness.ts';
import { mime } from '../support/seed-texts.ts';

const read = (text) => readOwnUserData(text, 'service');
const configOf = async (yaml) => (await read(`#cloud-config\n${yaml}`)).configs[0];

describe('kinds of user-data', () => {
  it.each([
    ['\n #Cloud-Config\npackages: [vim]', 'text/cloud-config'],
    ['#cloud-config', 'text/cloud-config'],
    ['# Licence\n\n---\n#cloud-config\na: 1', 'text/cloud-config'],
    ['#!/bin/sh\n#cloud-config', 'text/x-shellscript'],
    ['#!/bin/sh\nnot: [yaml', 'text/x-shellscript'],
    ['##template:jinja\n#cloud-config\n{% if a %}', 'text/jinja2'],
    [`From nobody\nMIME-Version: 1.0\n${mime(['text/x-shellscript', '#!/bin/sh'])}`, 'multipart'],
  ])('recognises %j', async (text, type) => expect((await read(text)).type).toBe(type));
});

describe('refusals', () => {
  const deepMime = Array.from({ length: 12 }).reduce((inner) => mime([undefined, inner]), mime(['a/b', '']));

  it.each([
    ['packages: [vim]', 'line 1: the header is missing'],
    ['\n\n# cloud-config\na: 1', 'line 3: the header is missing'],
    ['#cloud-config-archive\n- a', 'line 1: the header is missing'],
    ['\n#cloud-config\n- a', 'line 3: expected keys'],
    ['#cloud-config\na: 1\n b: 2', 'line 2: not valid YAML'],
    ['#cloud-config\na:\n\t- b', 'line 3: not valid YAML'],
    ['#cloud-config\na: 1\npassword: "hunter2\nb: 2\nc: 3', 'line 3: not valid YAML: Missing closing'],
    ['#cloud-config\npassword: [hunter2\nb: 2', 'line 3: not valid YAML'],
    ['#cloud-config\npassword: !hunter2 x', 'line 2: not valid YAML'],
    ['#cloud-config\npassword: *hunter2', 'not valid YAML'],
    ['#cloud-config\npassword: |hunter2', 'line 2: not valid YAML'],
    ['#cloud-config\na: 1\n---\nb: 1', 'line 3: not valid YAML'],
    [
      '#cloud-config\nruncmd:\n- [curl, x?k=hunter2]',
      'line 3: not valid YAML: cloud-init reads this value only in quotes',
    ],
    ['#cloud-config\nruncmd:\n- [test, a, =, b]', 'line 3: not valid YAML'],
    ['#cloud-config\na: 1\npackages: vim', 'line 3: packages must be a list'],
    ['#cloud-config\nruncmd:\n- ls\n- echo pw: hunter2', 'line 4: each item of runcmd must be a command'],
    [
      '#cloud-config\nwrite_files:\n- content: x',
      'line 3: each item of write_files must be a mapping with a path',
    ],
    ['#cloud-config\nhostname: 1234\nntp: yes', '2 problems'],
    [`#cloud-config\na: ${'['.repeat(65)}${']'.repeat(65)}`, 'limit of 64 levels'],
    [`#cloud-config\na: ${'['.repeat(20_000)}`, 'not valid YAML'],
    ['## template: jinja\n#cloud-config\nusers:\n- name: "service"', 'cannot define the user "service"'],
    ['## template: jinja\n#cloud-config\nusers: default', 'users must be a list'],
    [
      mime(['text/x-shellscript', '#!/bin/sh'], ['text/cloud-config', 'a: 1\nruncmd: ls']),
      'part 2, line 2: runcmd must be',
    ],
    [mime(['text/plain', '#cloud-config\nruncmd: ls']), 'part 1, line 2: runcmd must be'],
    ['Content-Type: multipart/mixed; boundary=a\n\n--b\n\nx\n--b--', 'check its boundary'],
    [deepMime, 'limit of 8 levels'],
  ])('says where, and quotes nothing (%#)', async (text, words) => {
    const { code, message } = await failureOf(read(text));
    expect({ code, message }).toEqual({ code: 'bad-input', message: expect.stringContaining(words) });
    expect(message).not.toContain('hunter2');
  });

  it('refuses aliases that multiply', async () => {
    const levels = Array.from({ length: 9 }, (_, n) => `k${n + 1}: &k${n + 1} [${`*k${n},`.repeat(9)}]`);
    await expect(configOf(`k0: &k0 [x]\n${levels.join('\n')}`)).rejects.toThrow(/alias/);
  });
});

describe("YAML that cloud-init's parser takes although the standard does not", () => {
  it.each([
    ['runcmd:\n  - [ sh, -c,\n  "ls" ]', [['sh', '-c', 'ls']]],
    ['runcmd: [\na,\nb\n]', ['a', 'b']],
    ['runcmd:\n  - "echo a\n\n  b\nc"', ['echo a\nb c']],
    ["runcmd:\n- [sh, -c, 'a\nb']", [['sh', '-c', 'a b']]],
    ['runcmd:\n- [wget, -O, -, x]\n- [tar, xf, -]', [expect.any(Array), expect.any(Array)]],
    ['runcmd:\n- "ls"# why', ['ls']],
    ['runcmd: [y, n, ., 1e3, 089]', ['y', 'n', '.', '1e3', '089']],
    ['runcmd: [a]\nruncmd: [b]', ['b']],
    [`x: &x ls\nruncmd: [${'*x,'.repeat(150)}]`, Array(150).fill('ls')],
    ['x: &x {runcmd: [ls]}\n<<: *x\nwrite_files: [{path: /a, content: !!binary aGk=}]\nntp:', ['ls']],
  ])('is accepted: %j', async (yaml, runcmd) => expect((await configOf(yaml)).runcmd).toEqual(runcmd));

  it('keeps its line numbers', async () => {
    await expect(configOf('runcmd:\n- [a,\nb]\npackages: vim')).rejects.toThrow('line 5: packages');
  });
});
