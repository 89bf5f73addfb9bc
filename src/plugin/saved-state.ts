// The JSON that the client saves for a machine. Ours is under `PVE`; Rancher reads the fields beside it.
import { isIPv6 } from 'node:net';
import { bareRecord, checkRecord, type MachineRecord } from '../machine/record.ts';
import { badInput } from '../support/errors.ts';

export interface SavedState {
  MachineName?: string;
  StorePath?: string;
  SSHUser?: string;
  SSHPort?: number;
  SSHKeyPath?: string;
  PVE?: MachineRecord;
  /** Whatever else the client or another driver saved is handed back as it came. */
  [field: string]: unknown;
}

export function parseSavedState(json: Buffer): SavedState {
  let state: SavedState;
  try {
    state = { ...JSON.parse(json.toString()) };
  } catch {
    // The parser's message quotes the text, which holds the token.
    throw badInput("the machine's saved configuration is not JSON");
  }
  if (state.PVE) checkRecord(state.PVE);
  else if (state.URL && 'PVEMachineID' in state) state.PVE = adopt(state);
  return state;
}

/** A machine that Stellatarum's driver made. Its own fields stay, so that driver can still read the result. */
function adopt(state: SavedState): MachineRecord {
  const text = (field: string): string => String(state[field] ?? '');
  return {
    ...bareRecord('', text('MachineName'), []),
    stage: 'adopted',
    options: {
      url: text('URL'),
      'token-id': text('TokenID'),
      'token-secret': text('TokenSecret'),
      // Whoever saved an http:// address has already asked for it.
      'insecure-tls': state.InsecureTLS === true || /^http:/i.test(text('URL')),
      'network-interface': text('NetworkInterfaceName'),
    },
    pool: text('ResourcePoolName'),
    vmid: Number(state.PVEMachineID) || undefined,
    templateId: Number(state.TemplateID) || undefined,
    hasAgent: true,
  };
}

export function formatSavedState(state: SavedState): Buffer {
  const { address, vmid } = state.PVE ?? {};
  const addresses = address && {
    IPAddress: address,
    PrivateIPAddress: address,
    IPv6Address: isIPv6(address) ? address : '',
  };
  return Buffer.from(JSON.stringify({ ...state, ...addresses, ...(vmid && { PVEMachineID: vmid }) }));
}
