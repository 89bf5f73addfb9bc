#!/bin/bash
# Usage: build-image.sh SUITE DIRECTORY
# Builds a Debian cloud image from packages: plain.raw (no guest agent), agent.raw, and what boots them.
set -euo pipefail
suite=$1
out=$2
root=$out/root
root_uuid=1ab00000-0000-4000-8000-000000000001

packages=(
  linux-image-cloud-amd64 tiny-initramfs systemd-sysv udev dbus systemd-resolved netplan.io iproute2
  cloud-init cloud-guest-utils fdisk e2fsprogs openssh-server sudo locales procps
  docker.io iptables curl ca-certificates
)
# Later releases ship Docker's client separately.
[ "$suite" = bookworm ] || packages+=(docker-cli)

# The agent and what it needs are only downloaded, into a repository that works offline.
mmdebstrap --mode=root --variant=apt --include="${packages[*]}" \
  --dpkgopt='path-exclude=/usr/share/doc/*' --dpkgopt='path-exclude=/usr/share/man/*' \
  --customize-hook='mkdir -p "$1/srv/packages/partial"' \
  --customize-hook='APT_CONFIG=$MMDEBSTRAP_APT_CONFIG apt-get install --yes --download-only \
    -o Dir::Cache::archives="$1/srv/packages" qemu-guest-agent' \
  "$suite" "$root"

(
  cd "$root/srv/packages"
  rm -r partial lock
  # apt reads the %3a of a saved file's name as an escape.
  for deb in *.deb; do mv "$deb" "${deb%%_*}.deb"; done
  apt-ftparchive packages . >Packages
)

chroot "$root" bash -euo pipefail -s "$root_uuid" <<'GUEST'
export LC_ALL=C
echo "UUID=$1 / ext4 defaults,noatime 0 0" >/etc/fstab
echo template >/etc/hostname
printf '127.0.0.1 localhost\n::1 localhost\n' >/etc/hosts
echo 'en_US.UTF-8 UTF-8' >/etc/locale.gen
locale-gen
echo LANG=en_US.UTF-8 >/etc/default/locale
rm -f /etc/ssh/ssh_host_* /etc/apt/sources.list.d/*
echo 'deb [trusted=yes] file:/srv/packages ./' >/etc/apt/sources.list
apt-get update

# Two mistakes of real templates: every clone has the same machine-id, and with None in the list
# cloud-init still runs, as a new instance, on a boot that has no seed.
echo 5ca1ab1e5ca1ab1e5ca1ab1e5ca1ab1e >/etc/machine-id
echo 'datasource_list: [NoCloud, None]' >/etc/cloud/cloud.cfg.d/90_dpkg.cfg
echo 'apt: {preserve_sources_list: true}' >/etc/cloud/cloud.cfg.d/91_offline.cfg

# docker-machine writes a unit that names this path.
[ -e /usr/bin/dockerd ] || ln -s /usr/sbin/dockerd /usr/bin/dockerd

# Emulated boots are slow, so nothing runs that no test needs. Docker starts when its socket is used.
systemctl enable systemd-networkd.service
systemctl disable docker.service containerd.service
systemctl mask apt-daily.timer apt-daily-upgrade.timer dpkg-db-backup.timer fstrim.timer \
  e2scrub_all.timer e2scrub_reap.service getty.target systemd-pstore.service systemd-binfmt.service \
  modprobe@.service dev-hugepages.mount sys-kernel-{debug,tracing,config}.mount \
  sys-fs-fuse-connections.mount
touch /etc/.updated /var/.updated

# As in a stock initramfs, the CD drive is there by the time that cloud-init decides whether to run.
mktirfs -o /boot/initrd --microcode=no --auto-modules=no \
  --include-modules=virtio_pci,virtio_scsi,sd_mod,sr_mod,crc32c_generic "$(ls /lib/modules)"
GUEST
cp "$root"/boot/vmlinuz-* "$out/vmlinuz"
# Spares the computer that runs the lab a Docker installation of its own.
install -D "$root/usr/bin/docker" "$out/bin/docker"
mv "$root/boot/initrd" "$out/initrd"
echo "root=UUID=$root_uuid" >"$out/cmdline"

write_disk() {
  truncate --size 2G "$1"
  echo 'start=2048, type=linux' | sfdisk --quiet "$1"
  mke2fs -q -t ext4 -U "$root_uuid" -E offset=1048576,lazy_itable_init=0 -d "$root" "$1" 2047M
}
write_disk "$out/plain.raw"
LC_ALL=C chroot "$root" apt-get install --yes qemu-guest-agent
write_disk "$out/agent.raw"
rm -rf --one-file-system "$root"
