import { randomUUID } from 'node:crypto';
import { isIPv6 } from 'node:net';
import { Cluster } from './cluster/cluster.ts';
import type { Vnet } from './cluster/sdn.ts';
import { Controls, DRIVER_TOKEN_ID } from './controls.ts';
import type { Token } from './controls.ts';
import { QUICK, REAL_LIMITS } from './durations.ts';
import { Fault, matches } from './faults.ts';
import type { FaultSpec, LoggedRequest, RequestMatcher } from './faults.ts';
import { BuiltInGuests } from './guests/backend.ts';
import { Authentication } from './http/authentication.ts';
import { createAuthority } from './http/certificates.ts';
import { createDispatcher } from './http/dispatch.ts';
import { createExchange } from './http/exchange.ts';
import { createNodeServer } from './http/node-server.ts';
import { leastPrivileges, POOL, populate, TEMPLATE_VMID } from './world.ts';
import type { SimulatorOptions } from './world.ts';

export class Simulator extends Controls {
  /** Every request so far, oldest first. Set its length to 0 to count afresh. */
  readonly requests: LoggedRequest[] = [];
  readonly pool = POOL;
  readonly templateId: number;
  /** `driver` is pool-scoped and privilege-separated; `admin` may do all that a token can. */
  readonly tokens: { driver: Token; admin: Token };
  /** The driver token's user, with the same rights. */
  readonly login = { username: 'rancher@pve', password: randomUUID() };
  /** The CA of all the nodes' certificates, as PEM. */
  caCert = '';
  #faults: Fault[] = [];
  #authentication: Authentication;
  #servers = new Map<string, ReturnType<typeof createNodeServer>>();

  static async start(options: SimulatorOptions = {}) {
    const durations = { ...QUICK, ...(options.backend && REAL_LIMITS), ...options.durations };
    const backend = options.backend ?? (await BuiltInGuests.create(durations, options.leaseFile));
    const simulator = new Simulator(new Cluster(options.version ?? 9, durations, backend), options);
    await simulator.#listen();
    return simulator;
  }

  private constructor(cluster: Cluster, options: SimulatorOptions) {
    super(cluster);
    populate(cluster, options);
    if (options.guests) this.guests.behave(options.guests);
    this.templateId = (options.template && options.template.vmid) || TEMPLATE_VMID;
    this.tokens = {
      driver: this.addToken(DRIVER_TOKEN_ID, leastPrivileges(cluster)),
      admin: this.addToken('root@pam!admin', {}, { separated: false }),
    };
    cluster.access.passwords.set(this.login.username, this.login.password);
    this.#authentication = new Authentication(cluster);
  }

  async #listen() {
    const authority = await createAuthority();
    const dispatch = createDispatcher(this.cluster, this.#authentication);
    const exchange = createExchange({ requests: this.requests, faults: this.#faults }, dispatch);
    this.caCert = authority.cert;
    for (const node of this.nodes) {
      const { fingerprint, ...tls } = await authority.issue(node.name, [
        node.address,
        'localhost',
        node.name,
      ]);
      const server = createNodeServer(node, tls, this.durations, exchange);
      node.fingerprint = fingerprint;
      this.#servers.set(node.name, server);
      await server.listen();
    }
  }

  /** Live objects: `memory`, `memoryUsed`, `cpus` and `bridges` may be changed. */
  get nodes() {
    return [...this.cluster.nodes.values()];
  }

  /** Live: a change applies to whatever starts next. */
  get durations() {
    return this.cluster.durations;
  }

  /** Each node's API address. */
  get urls() {
    return this.nodes.map(
      ({ address, port }) => `https://${isIPv6(address) ? `[${address}]` : address}:${port}`,
    );
  }

  get url() {
    return this.urls[0];
  }

  /** SHA-256 of the first node's certificate. Each node has its own. */
  get fingerprint() {
    return this.nodes[0].fingerprint;
  }

  get sshPort() {
    return this.cluster.backend.sshPort;
  }

  get guests() {
    const { backend } = this.cluster;
    if (backend instanceof BuiltInGuests) return backend;
    throw new Error('This simulator was given another guest backend');
  }

  /** All that a create needs, with the driver token. */
  get env() {
    return this.envFor(this.tokens.driver);
  }

  envFor({ id, secret }: Token) {
    return {
      PVE_URL: this.url,
      PVE_TOKEN_ID: id,
      PVE_TOKEN_SECRET: secret,
      PVE_CA_CERT: this.caCert,
      PVE_TEMPLATE: String(this.templateId),
      PVE_RESOURCE_POOL: this.pool,
      PVE_SSH_PORT: String(this.sshPort),
    };
  }

  /** An SDN network whose IPAM rows hold the addresses that the built-in guests get, unless told otherwise. */
  addVnet({ vnet = 'vnet1', zone = 'simple1', subnet, gateway, addressFor }: Partial<Vnet> = {}) {
    this.cluster.sdn.add({
      vnet,
      zone,
      subnet: subnet ?? `${this.guests.dhcpSubnet}.0/24`,
      gateway: gateway ?? `${this.guests.dhcpSubnet}.1`,
      addressFor: addressFor ?? ((mac) => this.guests.dhcp.reserve(mac.toLowerCase())),
    });
  }

  requestsTo(matcher: RequestMatcher) {
    return this.requests.filter((request) => matches(matcher, request));
  }

  inject(spec: FaultSpec) {
    const fault = new Fault(spec);
    this.#faults.push(fault);
    return fault;
  }

  /** Releases every fault. */
  clearFaults() {
    for (const fault of this.#faults.splice(0)) fault.release();
  }

  expireTickets() {
    this.#authentication.expireTickets();
  }

  /** An offline node refuses connections, and the others answer 595 for it. */
  async setNodeOnline(name: string, online: boolean) {
    this.cluster.nodes.get(name)!.online = online;
    await this.setApiOnline(name, online);
  }

  /** Closes or opens only the node's own API port. The others still reach the node. */
  async setApiOnline(name: string, online: boolean) {
    const server = this.#servers.get(name)!;
    await (online ? server.listen() : server.close());
  }

  /** Closes every open connection, as a restart of the proxy does. */
  dropConnections() {
    for (const server of this.#servers.values()) server.dropConnections();
  }

  async close() {
    await Promise.all([...this.#servers.values()].map((server) => server.close()));
    await this.cluster.close();
  }
}
