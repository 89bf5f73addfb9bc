import type { Recording } from './recordings.ts';

/** Why a case is not replayed, by its request line or its name. */
const SKIPPED: [RegExp, string][] = [
  [/\/agent(\/(?!network-get-interfaces)|$)/, 'the driver sends the agent no other command'],
  [
    /^GET .*\/(pending|pve\/status|local\/status|content\/.+)$(?<!ipams\/pve\/status)/,
    'the driver does not read this',
  ],
  [/\/status\/reset$/, 'the driver never resets a VM'],
  [/\/cluster\/sdn(?!\/ipams)/, 'the driver does not configure SDN'],
  [
    /^(shutdown-long-blocking-stop|clone-full-cancelled)$/,
    'begun by a preparation, since other cases ran during it',
  ],
  [
    /^clone-full-worker-killed$/,
    'its worker was killed on the node; the cases on the stale lock are replayed',
  ],
  [/^config-after-partly-applied$/, "which keys were applied depends on Perl's random hash order"],
  [/^start-no-kvm$/, 'simulated nodes have KVM'],
  [/^download-url-404$/, "needs the recorder's web server"],
];

export function reasonToSkip({ method, path, case: name, status }: Recording) {
  if (status === null) return 'the connection was reset before an answer could be recorded';
  return SKIPPED.find(([pattern]) => pattern.test(`${method} ${path}`) || pattern.test(name))?.[1];
}
