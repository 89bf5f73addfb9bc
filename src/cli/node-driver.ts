// The resource that registers this driver with Rancher.
import { OPTIONS, type NamedOption } from '../options/table.ts';

function annotations(): Record<string, string> {
  const isCredential = ({ group, secret }: NamedOption): boolean => group === 'Connection' || Boolean(secret);
  const fields = (wanted: (option: NamedOption) => unknown): string[] =>
    OPTIONS.filter(wanted).map(({ field }) => field);
  return {
    publicCredentialFields: fields((option) => isCredential(option) && !option.secret).join(','),
    privateCredentialFields: fields(({ secret }) => secret).join(','),
    // A token or a password will do, so neither can be demanded.
    optionalCredentialFields: fields((option) => isCredential(option) && option.name !== 'url').join(','),
    passwordFields: fields(({ secret }) => secret).join(','),
    'nodedriver.cattle.io/file-to-field-aliases': fields(
      (option) => option.file && !option.kind && !isCredential(option),
    )
      .map((field) => `${field}:${field}`)
      .join(','),
  };
}

export function nodeDriver({ url, host, checksum }: { url: string; host: string; checksum: string }): object {
  return {
    apiVersion: 'management.cattle.io/v3',
    kind: 'NodeDriver',
    metadata: { name: 'pve', annotations: annotations() },
    spec: {
      displayName: 'pve',
      description: 'Machines on Proxmox VE',
      url,
      checksum,
      whitelistDomains: [host],
      active: true,
      addCloudCredential: true,
      builtin: false,
    },
  };
}
