import { execFileSync } from 'node:child_process';
import { chmodSync, copyFileSync, readFileSync, writeFileSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { inject } from 'postject';

// Node looks for this marker in its own file; see its documentation on single executable applications.
const SEA_FUSE = 'NODE_SEA_FUSE_fce680ab2cc467b6e072b8b5df1996b2';

/** Writes a copy of `targetNode` that runs `bundle`. `hostNode` is the same version, for this computer. */
export async function writeExecutable(
  output: string,
  { bundle, hostNode, targetNode }: { bundle: string; hostNode: string; targetNode: string },
): Promise<void> {
  const cwd = dirname(bundle);
  const config = {
    // A relative name, because it is stored in the executable.
    main: basename(bundle),
    output: 'sea.blob',
    disableExperimentalSEAWarning: true,
    // V8 rejects a code cache made on another architecture, with a warning.
    useCodeCache: hostNode === targetNode,
    // NODE_OPTIONS meant for other programs must not load code into one that holds a token.
    execArgvExtension: 'none',
  };
  writeFileSync(join(cwd, 'sea.json'), JSON.stringify(config));
  execFileSync(hostNode, ['--experimental-sea-config', 'sea.json'], { cwd, stdio: 'pipe' });
  copyFileSync(targetNode, output);
  chmodSync(output, 0o755);
  await inject(output, 'NODE_SEA_BLOB', readFileSync(join(cwd, config.output)), { sentinelFuse: SEA_FUSE });
}
