// How docker-machine turns a command line and its environment into a driver's flag values.

export interface DeclaredFlag {
  kind: 'string' | 'int' | 'bool' | 'list';
  name: string;
  usage: string;
  envVar: string;
  default: string | number | boolean | string[];
}

const KINDS = {
  '*mcnflag.StringFlag': { kind: 'string', zero: '' },
  '*mcnflag.IntFlag': { kind: 'int', zero: 0 },
  '*mcnflag.BoolFlag': { kind: 'bool', zero: false },
  '*mcnflag.StringSliceFlag': { kind: 'list', zero: [] },
};

const CONVERT = {
  string: String,
  int: Number,
  bool: (value) => /^(1|t|true)$/i.test(String(value)),
  list: (value) => [value].flat().map(String),
};

/** The client's own flags, which reach every driver beside its own. */
const SHARED_FLAGS = {
  'engine-install-url': 'https://get.docker.com',
  'engine-storage-driver': '',
  swarm: false,
  'swarm-addr': '',
  'swarm-discovery': '',
  'swarm-experimental': false,
  'swarm-host': 'tcp://0.0.0.0:3376',
  'swarm-image': 'swarm:latest',
  'swarm-master': false,
  'swarm-strategy': 'spread',
};

/** Reads one item of the result of GetCreateFlags. */
export function toDeclaredFlag({ name, value }): DeclaredFlag {
  const { kind, zero } = KINDS[name];
  return {
    kind,
    name: value.Name,
    usage: value.Usage ?? '',
    envVar: value.EnvVar ?? '',
    default: value.Value ?? zero,
  };
}

export function resolveFlags(
  declared: DeclaredFlag[],
  given: Record<string, unknown>,
  env: NodeJS.ProcessEnv,
) {
  const unknown = Object.keys(given).find((name) => !declared.some((flag) => flag.name === name));
  if (unknown) throw new Error(`flag provided but not defined: -${unknown}`);
  const values = declared.map((flag) => [
    flag.name,
    resolveFlag(flag, given[flag.name], env[flag.envVar] || undefined),
  ]);
  return { ...SHARED_FLAGS, ...Object.fromEntries(values) };
}

function resolveFlag(flag: DeclaredFlag, given: unknown, fromEnv: string | undefined) {
  if (flag.kind !== 'list') return CONVERT[flag.kind](given ?? fromEnv ?? flag.default);
  // The real clients drop a list that is only in the environment.
  if (given === undefined) return flag.default;
  return [...(fromEnv?.split(',') ?? (flag.default as string[])), ...CONVERT.list(given)];
}
