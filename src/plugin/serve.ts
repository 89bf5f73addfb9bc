import { Driver } from './driver.ts';
import { serveDriver } from './rpc-server.ts';

/** After a signal, the client gets this long to read its answer: leaving first can deadlock it. */
const FAREWELL_MS = 2000;

export async function serve(): Promise<void> {
  // Rollback goes on after the client has died, and its output has nowhere to go.
  for (const stream of [process.stdout, process.stderr]) stream.on('error', () => {});
  const signalled = new Promise((resolve) =>
    ['SIGINT', 'SIGTERM', 'SIGHUP'].forEach((name) => process.on(name, resolve)),
  );
  const interruption = new AbortController();
  const driver = new Driver(interruption.signal);
  const { address, clientGone } = await serveDriver(driver);
  process.stdout.write(`${address}\n`);

  await Promise.race([clientGone, signalled]);
  interruption.abort();
  await driver.idle();
  setTimeout(() => process.exit(0), FAREWELL_MS);
  await clientGone;
  process.exit(0);
}
