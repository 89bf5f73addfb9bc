// Sees requests in pveproxy's access log, so that nothing stands between a driver and Proxmox.
import { openSync, readFileSync, watch } from 'node:fs';

/** A request is logged when it is answered, so it is noted later than a relay would. */
export function followAccessLog(path: string, onLine: (line: string) => void) {
  const file = openSync(path, 'r');
  const readOn = () => readFileSync(file, 'latin1');
  readOn();
  watch(path, () => readOn().split('\n').forEach(onLine)).unref();
}
