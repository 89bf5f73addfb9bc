import { deferred } from './waiting.ts';

export interface LoggedRequest {
  /** The client's end of the connection. */
  clientPort?: number;
  /** Passed on to one of the three workers. */
  proxied?: boolean;
  /** `POST /nodes/pve1/qemu/9000/clone`: decoded, with no `/api2/json` and no query. */
  line: string;
  method: string;
  path: string;
  /** Query and body together, as text. A password is masked. */
  params: Record<string, string>;
  /** The node whose API address was called. */
  via: string;
  /** The token ID or user, once authenticated. */
  caller?: string;
  /** Unset until answered, and for ever if no answer was sent. */
  status?: number;
  reason?: string;
  /** The task that the request started. */
  upid?: string;
  receivedAt: number;
  answeredAt?: number;
}

/** A string or pattern is looked for in the request's `line`. */
export type RequestMatcher = string | RegExp | ((request: LoggedRequest) => boolean);

export function matches(matcher: RequestMatcher, request: LoggedRequest) {
  if (typeof matcher === 'string') return request.line.includes(matcher);
  return typeof matcher === 'function' ? matcher(request) : request.line.search(matcher) >= 0;
}

/** `stub`: only the claim exists. `copied`: named, still locked. `unlocked`: not yet moved or in its pool. */
export type CloneStep = 'stub' | 'copied' | 'unlocked';

export interface FaultSpec {
  /** Every request when unset. */
  match?: RequestMatcher;
  /** Begin at the nth matching request from now on, counted from 1. */
  nth?: number;
  /** How many matching requests to hit: 1 when unset, or Infinity. */
  times?: number;
  /** Answer this and do nothing. With `body`, that text is sent in place of Proxmox's JSON. */
  error?: { status: number; reason: string; body?: string };
  /** Reset the connection and do nothing. */
  reset?: boolean;
  /** Do the work, then drop the connection or give this answer, such as a 596. */
  loseReply?: boolean | { status: number; reason: string };
  /** Stall until `release()`, before or after the work. */
  hang?: 'before' | 'after';
  /** The request's task does nothing and ends with this exit status. */
  failTask?: string;
  /** The request's task logs this warning, and so ends in `WARNINGS: 1`. */
  warnTask?: string;
  /** The request's task stalls, holding its locks, until `release()`. */
  holdTask?: boolean | CloneStep;
  /** Awaited before the work. */
  before?(request: LoggedRequest): unknown;
  /** Awaited after the work and before the reply. A task has only been started by then. */
  after?(request: LoggedRequest): unknown;
}

export class Fault {
  readonly spec: FaultSpec;
  /** The requests that it struck. */
  readonly hits: LoggedRequest[] = [];
  #seen = 0;
  #removed = false;
  #fired = deferred<LoggedRequest>();
  #held = deferred();
  #released = deferred();

  constructor(spec: FaultSpec) {
    this.spec = spec;
  }

  /** Resolves when the first request is struck. */
  get fired() {
    return this.#fired.promise;
  }

  /** Resolves when a request or task has reached its stall. */
  get held() {
    return this.#held.promise;
  }

  /** Lets stalled requests and tasks go on, and strikes no more. */
  release() {
    this.#removed = true;
    this.#released.resolve();
  }

  stall() {
    this.#held.resolve();
    return this.#released.promise;
  }

  /** Counts the request, and says whether its turn has come. */
  isDue(request: LoggedRequest) {
    const { match = '', nth = 1, times = 1 } = this.spec;
    if (this.#removed || this.hits.length >= times || !matches(match, request)) return false;
    return ++this.#seen >= nth;
  }

  strike(request: LoggedRequest) {
    this.hits.push(request);
    this.#fired.resolve(request);
  }
}

/** One fault strikes a request: the oldest that is due. */
export function strikeWith(faults: Fault[], request: LoggedRequest) {
  const [fault] = faults.filter((candidate) => candidate.isDue(request));
  fault?.strike(request);
  return fault;
}
