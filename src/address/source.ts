export interface Finding {
  /** Best first. */
  addresses: readonly string[];
  /** Why there are none, for the report. */
  note?: string;
  /** It knows of no machine at all, so it is unlikely to learn of ours. */
  isBlind?: boolean;
  /** The source cannot work here, and is not asked again. */
  unavailable?: boolean;
  /** When to look again; never, if unset. */
  againInMs?: number;
}

/** Proposes addresses for a MAC. Whether one is the machine's is for the host key to say. */
export interface AddressSource {
  name: string;
  /** It speaks for the guest itself, where other sources repeat what may be out of date. */
  firstHand?: boolean;
  /** Asking costs others, so it is spared while another source's candidate looks promising. */
  costly?: boolean;
  /** Throwing means unavailable. */
  look(signal: AbortSignal): Promise<Finding>;
}

export function staticSource(addresses: readonly string[]): AddressSource {
  return { name: 'static', firstHand: true, look: async () => ({ addresses }) };
}

export function lastKnownSource(address: string): AddressSource {
  return { name: 'last known', look: async () => ({ addresses: [address] }) };
}
