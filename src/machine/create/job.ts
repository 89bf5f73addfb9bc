import type { Api } from '../../proxmox/api.ts';
import type { Plan } from './plan.ts';

/** One run of a plan. Steps note in it what they are about to do, before they do it, so that it can be undone. */
export interface Job extends Plan {
  api: Api;
  /** The end of the marker's `creating` state. */
  until: number;
  mayHaveVm: boolean;
  /** Where the seed is attached, or is about to be. */
  seedSlot?: string;
}
