import { parseOptions } from '../../src/options/parse.ts';
import type { Options } from '../../src/options/table.ts';
import { withApi } from '../../src/proxmox/api.ts';
import { proxmoxVersion } from '../../src/proxmox/cluster.ts';
import type { Simulator } from '../simulator/index.ts';
import { optionsFor } from '../support/harness.ts';

export async function withConnection(pve: Simulator, options: Options, work, signal?: AbortSignal) {
  return withApi(parseOptions(optionsFor(pve, options), 'connect'), { signal, report() {} }, work);
}

/** One request through the whole client. */
export function askVersion(pve: Simulator, options: Options = {}, signal?: AbortSignal) {
  return withConnection(pve, options, proxmoxVersion, signal);
}
