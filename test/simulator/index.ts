import { Simulator } from './simulator.ts';
import type { SimulatorOptions } from './world.ts';

export const startSimulator = (options?: SimulatorOptions) => Simulator.start(options);

export { apiClient } from './client.ts';
export { realistic } from './durations.ts';
export { readIso } from './guests/iso9660.ts';
export { readUserData } from './guests/user-data.ts';
export type { Simulator, SimulatorOptions };
export type { Vm } from './cluster/vm.ts';
export type { Token } from './controls.ts';
export type { Durations } from './durations.ts';
export type { Fault, FaultSpec, LoggedRequest } from './faults.ts';
export type { VmSpec } from './fixtures.ts';
export type { GuestBackend, GuestVm } from './guest-backend.ts';
export type { Behaviour } from './guests/behaviour.ts';
export type { Guest } from './guests/guest.ts';
