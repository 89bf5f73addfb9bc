import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';

const ROOT = join(import.meta.dirname, '..');
const read = (path) => readFileSync(join(ROOT, path), 'utf8');
const filesIn = (directory, ending) =>
  readdirSync(join(ROOT, directory), { recursive: true })
    .filter((name) => name.endsWith(ending))
    .map((name) => join(directory, name));

test('the troubleshooting page quotes only messages that exist', () => {
  const source = filesIn('src', '.ts').map(read).join('\n');
  const firstCells = read('docs/troubleshooting.md').match(/^\| `[^|]*/gm);
  const quoted = firstCells.flatMap((cell) => [...cell.matchAll(/`([^`]+)`/g)].map(([, text]) => text));
  expect(quoted.length).toBeGreaterThan(30);
  expect(quoted.filter((text) => !source.includes(text))).toEqual([]);
});

test.each(['README.md', 'CHANGELOG.md', ...filesIn('docs', '.md')])(
  '%s links only to files that exist',
  (page) => {
    const targets = [...read(page).matchAll(/\]\(([^)#]+)/g)].map(([, target]) =>
      join(dirname(page), target),
    );
    expect(targets.filter((target) => !existsSync(join(ROOT, target)))).toEqual([]);
  },
);
