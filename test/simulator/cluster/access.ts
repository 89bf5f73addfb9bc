import { forbid } from '../errors.ts';

const words = (list: string) => list.trim().split(/\s+/);

const COMMON_PRIVILEGES = words(`
  Datastore.Allocate Datastore.AllocateSpace Datastore.AllocateTemplate Datastore.Audit Group.Allocate
  Mapping.Audit Mapping.Modify Mapping.Use Permissions.Modify Pool.Allocate Pool.Audit Realm.Allocate
  Realm.AllocateUser SDN.Allocate SDN.Audit SDN.Use Sys.AccessNetwork Sys.Audit Sys.Console Sys.Incoming
  Sys.Modify Sys.PowerMgmt Sys.Syslog User.Modify VM.Allocate VM.Audit VM.Backup VM.Clone VM.Config.CDROM
  VM.Config.CPU VM.Config.Cloudinit VM.Config.Disk VM.Config.HWType VM.Config.Memory VM.Config.Network
  VM.Config.Options VM.Console VM.Migrate VM.PowerMgmt VM.Snapshot VM.Snapshot.Rollback`);

export const ALL_PRIVILEGES = {
  8: [...COMMON_PRIVILEGES, 'VM.Monitor'],
  9: [
    ...COMMON_PRIVILEGES,
    'VM.Replicate',
    ...words('Audit FileRead FileSystemMgmt FileWrite Unrestricted').map((name) => `VM.GuestAgent.${name}`),
  ],
};

const STANDARD_PATHS = words('/ /access /access/groups /nodes /pool /sdn /storage /vms');

/** Privilege to whether it propagates. */
type Held = Record<string, 0 | 1>;

/** `/`, `/vms` and `/vms/100` for the last of them. */
function pathsDownTo(path: string) {
  const names = path.split('/').filter(Boolean);
  return ['/', ...names.map((_, index) => `/${names.slice(0, index + 1).join('/')}`)];
}

export const userOf = (caller: string) => caller.split('!')[0];

/** A token owns its own tasks; a user also owns those of the user's tokens. */
export const owns = (caller: string, starter: string) => caller === starter || caller === userOf(starter);

/** Users, tokens and access control lists. A caller is a user or a token ID. */
export class Access {
  readonly passwords = new Map<string, string>();
  #tokens = new Map<string, { secret: string; separated: boolean }>();
  #lists = new Map<string, Map<string, Held>>();
  #computed = new Map<string, Held>();
  #known: string[];
  #poolOf: (vmid: number) => string | undefined;

  constructor(major: 8 | 9, poolOf: (vmid: number) => string | undefined) {
    this.#known = ALL_PRIVILEGES[major];
    this.#poolOf = poolOf;
  }

  addToken(id: string, secret: string, separated: boolean) {
    this.#computed.clear();
    this.#tokens.set(id, { secret, separated });
  }

  secretOf(tokenId: string) {
    return this.#tokens.get(tokenId)?.secret;
  }

  grant(caller: string, path: string, privileges: string[], propagate = true) {
    const unknown = privileges.find((privilege) => !this.#known.includes(privilege));
    if (unknown) throw new Error(`This Proxmox version has no privilege ${unknown}`);
    this.#computed.clear();
    const list = this.#lists.get(path) ?? new Map<string, Held>();
    const added = Object.fromEntries(privileges.map((privilege) => [privilege, propagate ? 1 : 0]));
    this.#lists.set(path, list.set(caller, { ...list.get(caller), ...(added as Held) }));
  }

  /** All of the caller's privileges on the path, when none are named. */
  revoke(caller: string, path: string, privileges?: string[]) {
    this.#computed.clear();
    const held = this.#lists.get(path)?.get(caller) ?? {};
    for (const privilege of privileges ?? Object.keys(held)) delete held[privilege];
    if (Object.keys(held).length === 0) this.#lists.get(path)?.delete(caller);
  }

  forgetPath(path: string) {
    if (this.#lists.delete(path)) this.#computed.clear();
  }

  /** The paths that /access/permissions looks at, apart from pool members. */
  listedPaths() {
    return [...STANDARD_PATHS, ...[...this.#lists.keys()].flatMap(pathsDownTo)];
  }

  /** The deepest entry replaces those above it. */
  #inherited(caller: string, path: string) {
    let held: Held = {};
    for (const level of pathsDownTo(path)) {
      const entry = Object.entries(this.#lists.get(level)?.get(caller) ?? {});
      const reaching = entry.filter(([, propagates]) => propagates || level === path);
      if (reaching.length > 0) held = Object.fromEntries(reaching);
    }
    return held;
  }

  #own(caller: string, path: string, pool?: string): Held {
    if (caller === 'root@pam') return Object.fromEntries(this.#known.map((privilege) => [privilege, 1]));
    const held = this.#inherited(caller, path);
    if (pool) for (const privilege in this.#inherited(caller, `/pool/${pool}`)) held[privilege] ??= 0;
    return held;
  }

  /** VMs with no list of their own differ only by pool, so thousands of them share one answer. */
  privileges(caller: string, path: string) {
    const isVm = path.startsWith('/vms/');
    const pool = isVm ? this.#poolOf(Number(path.slice('/vms/'.length))) : undefined;
    const key = `${caller} ${isVm && !this.#lists.has(path) ? 'any VM' : path} ${pool}`;
    if (!this.#computed.has(key)) this.#computed.set(key, this.#compute(caller, path, pool));
    return this.#computed.get(key)!;
  }

  #compute(caller: string, path: string, pool?: string): Held {
    const ofUser = this.#own(userOf(caller), path, pool);
    if (!this.#tokens.get(caller)?.separated) return ofUser;
    const shared = Object.entries(this.#own(caller, path, pool)).filter(([privilege]) => privilege in ofUser);
    return Object.fromEntries(
      shared.map(([privilege, propagates]) => [privilege, propagates && ofUser[privilege]]),
    );
  }
}

/** One caller's view of the access lists. */
export class Rights {
  readonly caller: string;
  #access: Access;

  constructor(access: Access, caller: string) {
    this.#access = access;
    this.caller = caller;
  }

  hasAny(path: string, ...privileges: string[]) {
    const held = this.#access.privileges(this.caller, path);
    return privileges.some((privilege) => privilege in held);
  }

  requireAny(path: string, ...privileges: string[]) {
    if (!this.hasAny(path, ...privileges)) forbid(`${path}, ${privileges.join('|')}`);
  }

  require(path: string, ...privileges: string[]) {
    for (const privilege of privileges) this.requireAny(path, privilege);
  }
}
