import type { Api } from './api.ts';

type PermissionsByPath = Record<string, Record<string, number>>;

/** Where the privileges on a VM that does not exist yet come from. */
export function newVmPath(pool: string | undefined): string {
  return pool ? `/pool/${pool}` : '/vms';
}

/** The caller's effective privileges, each path asked for once. */
export class Permissions {
  readonly #byPath = new Map<string, Promise<string[]>>();

  constructor(private readonly api: Api) {}

  on(path: string): Promise<string[]> {
    // A privilege's value says whether it propagates; only its presence says that it is held.
    const privileges =
      this.#byPath.get(path) ??
      this.api
        .get<PermissionsByPath>('/access/permissions', { path })
        .then((all) => Object.keys(all[path] ?? {}));
    this.#byPath.set(path, privileges);
    return privileges;
  }

  async has(path: string, ...privileges: string[]): Promise<boolean> {
    const held = await this.on(path);
    return privileges.every((privilege) => held.includes(privilege));
  }

  /** Slow on large clusters, as Proxmox works it out for every VM in a pool. */
  async pathsWith(privilege: string): Promise<string[]> {
    const all = await this.api.get<PermissionsByPath>('/access/permissions');
    return Object.keys(all).filter((path) => privilege in (all[path] ?? {}));
  }
}
