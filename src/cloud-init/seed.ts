import { buildIso } from './iso9660.ts';
import { multipart, type Part } from './user-data.ts';

interface Seed {
  instanceId: string;
  hostname: string;
  userData: readonly Part[];
  networkConfig: string;
}

/** The NoCloud image. The host name is meta-data, so that user-data can still choose another. */
export function seedImage({ instanceId, hostname, userData, networkConfig }: Seed): Buffer {
  return buildIso('CIDATA', {
    'meta-data': Buffer.from(JSON.stringify({ 'instance-id': instanceId, 'local-hostname': hostname })),
    'user-data': Buffer.from(multipart(userData)),
    'network-config': Buffer.from(networkConfig),
  });
}
