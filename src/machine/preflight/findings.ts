import { createHash } from 'node:crypto';
import type { Permissions } from '../../proxmox/access.ts';
import { listProblems, ProvisionError } from '../../support/errors.ts';
import { shellQuote } from '../../support/shell.ts';

/** Leaves room for a headline within the 3 KiB of a failure's message. */
const LONGEST_LIST_BYTES = 2650;

/** What stands in the way of a create. Gathered, so that it is all said at once. */
export class Findings {
  readonly #problems = new Set<string>();
  readonly #privileges = new Map<string, { needed: Set<string>; missing: Set<string> }>();

  constructor(
    readonly permissions: Permissions,
    private readonly identity: string,
  ) {}

  /** An empty list for the same caller. */
  fresh(): Findings {
    return new Findings(this.permissions, this.identity);
  }

  add(...problems: string[]): void {
    problems.forEach((problem) => this.#problems.add(problem));
  }

  /** Notes what is missing on `path`. Privileges on `alsoFrom` count too, and are looked up only if needed. */
  async require(path: string, needed: readonly string[], alsoFrom?: string): Promise<boolean> {
    const lacking = async (among: readonly string[], where: string): Promise<string[]> => {
      const held = await this.permissions.on(where);
      // On 9 the broad agent privilege includes the narrow one.
      return among.filter(
        (privilege) =>
          !held.includes(privilege) &&
          !held.includes(privilege.replace('GuestAgent.Audit', 'GuestAgent.Unrestricted')),
      );
    };
    let missing = await lacking(needed, path);
    if (missing.length > 0 && alsoFrom) missing = await lacking(missing, alsoFrom);
    this.#note(path, needed, missing);
    return missing.length === 0;
  }

  merge(other: Findings): void {
    this.add(...other.#problems);
    for (const [path, { needed, missing }] of other.#privileges) this.#note(path, needed, missing);
  }

  #note(path: string, needed: Iterable<string>, missing: Iterable<string>): void {
    const known = this.#privileges.get(path);
    this.#privileges.set(path, {
      needed: new Set([...(known?.needed ?? []), ...needed]),
      missing: new Set([...(known?.missing ?? []), ...missing]),
    });
  }

  get list(): string[] {
    const lacking = [...this.#privileges]
      .filter(([, { missing }]) => missing.size > 0)
      .sort(([a], [b]) => a.localeCompare(b));
    return [
      ...this.#problems,
      // A role on a path replaces the inherited ones, so it must hold all that is needed there.
      ...lacking.map(
        ([path, { needed, missing }]) =>
          `${this.identity} lacks ${[...missing].sort().join(', ')} on ${path}. On a node, run:\n    ${grantCommand(this.identity, path, [...needed])}`,
      ),
    ];
  }

  asError(): ProvisionError | undefined {
    const { list } = this;
    if (list.length === 0) return undefined;
    return new ProvisionError(list.length > this.#problems.size ? 'proxmox' : 'bad-input', fitted(list));
  }

  throwIfAny(): void {
    const error = this.asError();
    if (error) throw error;
  }
}

/** Whole problems only: a command that was cut short could grant the wrong thing. */
function fitted(problems: readonly string[]): string {
  const lines = listProblems(problems).split(/\n(?=- )/);
  let shown = lines.length;
  while (shown > 2 && Buffer.byteLength(lines.slice(0, shown).join('\n')) > LONGEST_LIST_BYTES) shown--;
  const rest = `- and ${lines.length - shown} more, which pve-provision doctor lists`;
  return [...lines.slice(0, shown), ...(shown < lines.length ? [rest] : [])].join('\n');
}

/** A token gets only what its user has too. The role is named after its content, so repeating this is harmless. */
function grantCommand(identity: string, path: string, privileges: string[]): string {
  const list = privileges.sort().join(',');
  const role = `DockerMachine-${createHash('sha256').update(list).digest('hex').slice(0, 6)}`;
  const [user = '', token] = identity.split('!');
  // What is needed on the root is needed there alone, and would otherwise reach every node and VM.
  const target = path === '/' ? '/ --propagate 0' : path;
  return `pveum role add ${role} --privs ${list}; pveum acl modify ${target} --roles ${role} --users ${shellQuote(user)}${token ? ` --tokens ${shellQuote(identity)}` : ''}`;
}
