// Shell scripts that run in the guest. They read cloud-init's files, as its own command takes seconds to start.
import { FIRST_BOOT_LINE, HELPER_FLAG } from '../cloud-init/first-boot.ts';

const COMMON = String.raw`
exec 2>/dev/null
PATH=$PATH:/usr/sbin:/sbin
as_root() { if [ "$(id -u)" = 0 ]; then "$@"; else sudo -n "$@"; fi </dev/null; }
own_output() {
  as_root tail -c 1000000 /var/log/cloud-init-output.log |
    awk '$0 == "${FIRST_BOOT_LINE}" { n = 0; next } { kept[n++] = $0 } END { for (i = 0; i < n; i++) print kept[i] }'
}
`;

/**
 * Prints a line for each event: `stage NAME`, `agent yes|no`, `status JSON` when cloud-init has finished,
 * `earlier LINE` for a module that failed before a reboot, `rebooting`, `locked HOLDER`, and last `ready`.
 */
export const WATCH_SCRIPT = String.raw`${COMMON}
run=/run/cloud-init
done_once=/var/lib/cloud/instance/sem
say() { [ "$*" = "$said" ] || echo "$*"; said=$*; }
nap() { sleep 0.1 || sleep 1; }
cloud_init_runs() { grep -qsa 'bin/cloud-ini[t]' /proc/[0-9]*/cmdline; }

# User-data may turn cloud-init off and then reboot. The outcome is then that of the boot before.
if [ ! -e $run/status.json ] && ! cloud_init_runs; then
  run=/var/lib/cloud/data
  if [ ! -s $run/result.json ]; then
    echo 'status {"v1":{"boot":{"errors":["an earlier boot, which it never finished; it is turned off in this one"]}}}'
    echo ready
    exit
  fi
fi

while [ ! -s $run/result.json ]; do
  while read -r key value; do
    case $key$value in '"stage":"'*) value=${'${value#?}'}; say stage "${'${value%%\\"*}'}" ;; esac
  done <$run/status.json
  nap
done

if command -v qemu-ga >/dev/null; then echo agent yes; else echo agent no; fi
printf 'status '
while read -r line; do printf '%s' "$line"; done <$run/status.json
echo "$line"
if [ $done_once/config_scripts_user -ot ${HELPER_FLAG} ]; then
  own_output | sed -n 's/.*\(Running module .* failed\).*/earlier \1/p'
fi

# power_state asks for its reboot from a child that outlives cloud-init.
if [ -e $done_once/config_power_state_change ]; then
  while cloud_init_runs; do nap; done
fi
# A shutdown that is hours away, as on a machine that is meant to expire, is no part of this boot.
shutdown_is_near() {
  [ -e /run/systemd/shutdown/scheduled ] || return 1
  due=$(sed -n 's/^USEC=//p' /run/systemd/shutdown/scheduled)
  [ -n "$due" ] && [ $((due / 1000000 - $(date +%s))) -le 600 ]
}
# logind holds a shutdown back for programs that ask it to, as unattended-upgrades does.
shutdown_is_held() {
  [ "$(busctl --auto-start=no get-property org.freedesktop.login1 /org/freedesktop/login1 \
    org.freedesktop.login1.Manager PreparingForShutdown)" = 'b true' ]
}
# D-Bus is among the first to stop, and without it systemd answers only root. Later it answers nobody.
shutdown_has_begun() {
  state=$(systemctl is-system-running)
  case $state in unknown | '') state=$(as_root systemctl is-system-running) ;; esac
  case $state in stopping | unknown | '') return 0 ;; esac
  return 1
}
while [ -d /run/systemd/system ] && { shutdown_is_near || shutdown_is_held || shutdown_has_begun; }; do
  say rebooting
  sleep 1
done

locks=$(stat -c %i:%n /var/lib/dpkg/lock-frontend /var/lib/dpkg/lock /var/lib/apt/lists/lock /var/lib/apt/daily_lock \
  /var/cache/apt/archives/lock /var/lib/rpm/.rpm.lock /run/zypp.pid)
# An inode's number recurs on other filesystems. On btrfs only the mount table names the device as /proc/locks does.
device_of() { printf %02x:%02x $(findmnt -nfo MAJ:MIN -T "$1" | tr : ' '); }
find_holder() {
  while read -r _ _ _ _ pid file _; do
    for lock in $locks; do
      [ "${'${file##*:}'}" = "${'${lock%:*}'}" ] && [ "${'${file%:*}'}" = "$(device_of "${'${lock#*:}'}")" ] && return 0
    done
  done </proc/locks
  return 1
}
while find_holder; do
  say locked "$(cat /proc/$pid/comm || echo a package job) (pid $pid)"
  sleep 0.25 || sleep 1
done

[ ! -e ${HELPER_FLAG} ] || echo done >${HELPER_FLAG}
echo ready
`;

/** Prints `module NAME` for the last module that cloud-init started, then the end of its output. */
export const EVIDENCE_SCRIPT = String.raw`${COMMON}
echo "module $(as_root tail -n 2000 /var/log/cloud-init.log | sed -n 's/.*Running module \([^ ]*\) .*/\1/p' | tail -n 1)"
own_output | tail -n 300
`;
