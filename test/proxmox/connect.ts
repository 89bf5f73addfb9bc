import { parseOptions } from '../../src/options/parse.ts';
import type { Options } from '../../src/options/table.ts';
import { withApi } from '../../src/proxmox/api.ts';
import { proxmoxVersion } from '../../src/proxmox/cluster.ts';
import type { Simulator } from '../simulator/index.ts';
import { optionsFor } from '../support/harness.ts';

/** One request through the whole client. */
export async function askVersion(pve: Simulator, options: Options = {}, signal?: AbortSignal) {
  return withApi(parseOptions(optionsFor(pve, options), 'connect'), { signal, report() {} }, proxmoxVersion);
}
