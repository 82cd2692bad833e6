# shellcheck shell=bash
# Makes a bootable Debian 12 disk with cloud-init. Nothing is mounted, and no loop device is used.
# Source it from the root of the checkout, after setup.sh.

set_up_image_tools() {
  set_up_qemu
  apt_install mmdebstrap debian-archive-keyring e2fsprogs fdisk
}

# install_debian ROOT [PACKAGE...]
install_debian() {
  local root=$1 packages=(
    linux-image-cloud-amd64 grub-pc-bin grub-common systemd systemd-sysv dbus udev kmod
    cloud-init cloud-guest-utils ifupdown isc-dhcp-client netbase iproute2 iputils-ping
    ca-certificates curl wget sudo procps e2fsprogs fdisk less "${@:2}"
  )
  say "installing Debian in $root"
  as_root mmdebstrap --quiet --architectures=amd64 --variant=apt --include="${packages[*]}" \
    --essential-hook="cp -r scripts/vm/image/. '$root/'" bookworm "$root"
  # mmdebstrap leaves this machine's.
  as_root rm -f "$root"/etc/{hostname,resolv.conf}
  as_root touch "$root/etc/resolv.conf"
  # With no SSH server and no package of GRUB's own to set up, these only warn and take time.
  as_root sed -i -E '/^ *- (ssh|ssh-authkey-fingerprints|keys-to-console|grub-dpkg)$/d' "$root/etc/cloud/cloud.cfg"
  as_root chroot "$root" grub-mkimage --format=i386-pc --output=/boot/grub/core.img \
    --prefix='(hd0,msdos1)/boot/grub' biosdisk part_msdos ext2 normal linux
}

# make_disk ROOT FILE: a raw one.
make_disk() {
  rm -f "$2"
  truncate -s 2G "$2"
  echo 'start=2048, bootable' | /sbin/sfdisk --quiet "$2"
  as_root /sbin/mke2fs -q -t ext4 -L root -E offset=1048576 -d "$1" "$2" 2047M
  # GRUB's first sector, less the partition table, loads the rest of it from the sectors that follow.
  dd if="$1/usr/lib/grub/i386-pc/boot.img" of="$2" bs=440 count=1 conv=notrunc status=none
  dd if="$1/boot/grub/core.img" of="$2" bs=512 seek=1 conv=notrunc status=none
}
