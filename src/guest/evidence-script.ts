// Shell that reads cloud-init's logs in the guest, which only root may do.
import { FIRST_BOOT_LINE } from '../cloud-init/first-boot.ts';

export const SHELL_PRELUDE = String.raw`
exec 2>/dev/null
PATH=$PATH:/usr/sbin:/sbin
as_root() { if [ "$(id -u)" = 0 ]; then "$@"; else sudo -n "$@"; fi </dev/null; }
own_output() {
  as_root tail -c 1000000 /var/log/cloud-init-output.log |
    awk '$0 == "${FIRST_BOOT_LINE}" { n = 0; next } { kept[n++] = $0 } END { for (i = 0; i < n; i++) print kept[i] }'
}
`;

/** Prints `module NAME` for the last module that cloud-init started, then the end of its output. */
export const EVIDENCE_SCRIPT = String.raw`${SHELL_PRELUDE}
echo "module $(as_root tail -n 2000 /var/log/cloud-init.log | sed -n 's/.*Running module \([^ ]*\) .*/\1/p' | tail -n 1)"
own_output | tail -n 300
`;
