#!/bin/bash
# Makes a machine of `stoker cloud` its cluster's scheduler, login node or compute node. Every step can be repeated.
#
#   stoker-node prepare              at first boot, from cloud-init: packages and users. It needs no secret
#   stoker-node accept FOLDER [new]  when a parcel has come over ssh: keys, configuration, stoker, and the daemons
set -euo pipefail
export PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin DEBIAN_FRONTEND=noninteractive
umask 022
settings=/etc/stoker-cloud
folder=/var/lib/stoker-cloud
log=/var/log/slurm/stoker-cloud.log

read -r scheduler login subnet <"$settings/cluster"
case $(hostname -s) in
  "$scheduler") role=scheduler ;;
  "$login") role=login ;;
  *) role=node ;;
esac

install_packages() {
  local wanted=(munge rsync squashfs-tools) slurm=(slurm-client)
  case $role in
    scheduler) wanted+=(nfs-kernel-server cron curl) slurm+=(slurmctld) ;;
    login) wanted+=(nfs-common skopeo umoci) ;;
    node) wanted+=(nfs-common skopeo umoci) slurm+=(slurmd) ;;
  esac
  # An image may bring a Slurm of its own.
  command -v sinfo >/dev/null || wanted+=("${slurm[@]}")
  # Azure's HPC images forbid Ubuntu's Slurm, in a file that is read after this one.
  printf 'Package: slurm*\nPin: origin *ubuntu.com*\nPin-Priority: 500\n' >/etc/apt/preferences.d/00-stoker
  for pause in 5 20 60 0; do
    apt-get update -q && get "${wanted[@]}" && return
    sleep "$pause"
  done
  return 1
}
get() { apt-get -o DPkg::Lock::Timeout=600 install -yq --no-install-recommends "$@"; }

prepare_node() {
  # For srun --mpi=pmix. An image may hold a PMIx of its own.
  get libpmix-dev || true
  # After a reboot slurmd may start before the GPUs' driver, and give up.
  mkdir -p /etc/systemd/system/slurmd.service.d
  printf '[Service]\nRestart=on-failure\nRestartSec=20\n' >/etc/systemd/system/slurmd.service.d/stoker.conf
  [[ ! -d /run/systemd/system ]] || systemctl daemon-reload
}

add_users() {
  groupadd -f video
  groupadd -f render
  : >"$settings/sudoers"
  while read -r name uid is_admin; do
    getent group "$name" >/dev/null || groupadd -g "$uid" "$name"
    # A password of * matches none, and unlike useradd's ! does not lock keys out.
    getent passwd "$name" >/dev/null || useradd -u "$uid" -g "$name" -M -d "/shared/home/$name" -s /bin/bash -p '*' "$name"
    if [[ $(id -u "$name"):$(id -g "$name") != "$uid:$uid" ]]; then
      echo "the image has a user or group $name already: choose another name for CloudUser" >&2
      return 1
    fi
    usermod -aG video,render "$name"
    [[ $is_admin == no ]] || echo "$name ALL=(ALL) NOPASSWD:ALL" >>"$settings/sudoers"
  done <"$settings/users"
  install -D -m 440 "$settings/sudoers" /etc/sudoers.d/stoker-cloud
}

# stoker waits for the outcome: Slurm's version, or the end of the log.
prepare() {
  exec >>/var/log/stoker-node.log 2>&1
  trap 'report "failed: $(tail -n 5 /var/log/stoker-node.log)"' EXIT
  install_packages
  [[ $role != node ]] || prepare_node
  add_users
  printf 'ClusterName=none\nSlurmctldHost=localhost\n' >"$settings/least.conf"
  version=$(SLURM_CONF=$settings/least.conf sinfo -V)
  trap - EXIT
  report "$version"
}
report() { echo "$1" >"$settings/outcome.new" && mv "$settings/outcome.new" "$settings/outcome"; }

# renew FROM TO OPTION...: installs a file, and succeeds if that changed it.
renew() {
  cmp -s "$1" "$2" && return 1
  install -D "${@:3}" "$1" "$2.new" && mv "$2.new" "$2" || exit
}

take_settings() {
  install -m 644 "$parcel/users" "$settings/users"
  add_users
  renew "$parcel/stoker-node" /usr/local/sbin/stoker-node -m 755 || true
  renew "$parcel/stoker" /usr/local/bin/stoker -m 755 || true
  if ! stoker --version >/dev/null; then
    echo "this stoker does not run on the image: use one from \`make dist\`, for the same processor" >&2
    return 1
  fi
  { grep -v '# stoker$' /etc/hosts; sed 's/$/ # stoker/' "$parcel/hosts"; } >"$inbox/hosts"
  cat "$inbox/hosts" >/etc/hosts
}

admit_users() {
  for key in "$settings"/keys/*; do [[ -e $parcel/keys/${key##*/} ]] || rm -f "$key"; done
  for key in "$parcel"/keys/*; do renew "$key" "$settings/keys/${key##*/}" -m 644 || true; done
  echo "AuthorizedKeysFile .ssh/authorized_keys $settings/keys/%u" >"$inbox/sshd.conf"
  # Any process on the scheduler can have its identity's token. On a node, users get what Slurm gives them.
  if [[ $role == login ]]; then
    echo "AllowUsers stoker $(cut -d ' ' -f 1 "$settings/users" | xargs)"
  else
    echo "AllowUsers stoker"
  fi >>"$inbox/sshd.conf"
  if renew "$inbox/sshd.conf" /etc/ssh/sshd_config.d/10-stoker.conf -m 644; then service ssh reload; fi
}

share_homes() {
  mkdir -p /shared/home /etc/exports.d
  while read -r name _; do
    [[ -e /shared/home/$name ]] || install -d -m 750 -o "$name" -g "$name" "/shared/home/$name"
  done <"$settings/users"
  echo "/shared $subnet(rw,sync,no_subtree_check)" >/etc/exports.d/stoker.exports
  service nfs-kernel-server start
  exportfs -ra
}

mount_homes() {
  mkdir -p /shared
  grep -qs "^$scheduler:/shared " /etc/fstab || echo "$scheduler:/shared /shared nfs _netdev,nofail,nosuid 0 0" >>/etc/fstab
  mountpoint -q /shared || mount /shared
}

# Leaves is_changed set if any file was, and the earlier ones in the inbox.
take_slurm_files() {
  if renew "$parcel/munge.key" /etc/munge/munge.key -m 400 -o munge -g munge; then service munge stop; fi
  service munge start
  install -d -o slurm -g slurm /var/lib/slurm/slurmctld /var/lib/slurm/slurmd /var/log/slurm
  mkdir -p /etc/slurm
  cp -a /etc/slurm "$inbox/earlier"
  is_changed=
  for file in "$parcel"/slurm/*; do
    if [[ $file == *.conf ]]; then mode=644; else mode=755; fi
    if renew "$file" "/etc/slurm/${file##*/}" -m "$mode"; then is_changed=yes; fi
  done
  [[ -e /etc/slurm/keep-alive.conf ]] || install -m 644 -o slurm <(echo '# none') /etc/slurm/keep-alive.conf
}

restart() {
  service "$1" stop
  for _ in {1..300}; do pidof -q "$1" || break; sleep 0.1; done
  service "$1" start
}

controller_answers() {
  for _ in {1..60}; do
    pidof -q slurmctld || return 1
    scontrol ping 2>/dev/null | grep -q 'is UP' && return
    sleep 0.5
  done
  return 1
}

start_controller() {
  install -d -m 700 -o slurm -g slurm "$folder"
  chown -R slurm:slurm "$inbox/parcel" "$inbox/scheduler"
  chmod -R go= "$inbox/scheduler"
  rsync -a "$inbox/scheduler/" "$folder/"
  rsync -a --delete "$parcel/" "$folder/private/parcel/"
  # Slurm gives its programs no PATH and no log, and kills those that take long.
  cat >"$inbox/stoker-power" <<END
#!/bin/sh
PATH=$PATH exec /usr/bin/setsid -f /usr/local/bin/stoker cloud reconcile --node-list "\$1" </dev/null >>$log 2>&1
END
  renew "$inbox/stoker-power" /usr/local/sbin/stoker-power -m 755 || true
  printf 'PATH=%s\n* * * * * slurm stoker cloud reconcile >>%s 2>&1\n' "$PATH" "$log" >/etc/cron.d/stoker-cloud

  [[ -n $is_changed ]] || ! pidof -q slurmctld || return 0
  restart slurmctld && controller_answers && return
  echo "slurmctld does not start with the new configuration:" >&2
  timeout 10 slurmctld -D 2>&1 | tail -n 3 >&2 || true
  if [[ -e $inbox/earlier/slurm.conf ]]; then
    cp -a "$inbox/earlier/." /etc/slurm/
    restart slurmctld && controller_answers && echo "It runs on with the earlier one." >&2
  fi
  return 1
}

gpu_files() {
  sed -nE 's/^NodeName=(\S+).* File=(\S+).*/\1 \2/Ip' /etc/slurm/gres.conf | while read -r nodes files; do
    if grep -qx "$(hostname -s)" <(scontrol show hostnames "$nodes"); then scontrol show hostnames "$files"; fi
  done
}

# slurmd waits only 20 s for them, and the ROCm image loads its driver two minutes after boot.
await_gpus() {
  for file in $(gpu_files); do
    [[ -e $file ]] || echo "waiting for $file" >>/var/log/stoker-node.log
    until [[ -e $file ]]; do
      ((SECONDS < 480)) || { echo "there is no $file: the image lacks the GPUs' driver, or gres.conf is wrong"; return 1; }
      # NVIDIA's appear when the driver is first used.
      nvidia-smi >/dev/null 2>&1 || true
      sleep 1
    done
  done
}

start_node() {
  if [[ $1 == new ]]; then
    await_gpus
    # Slurm takes a node only if it booted after it was asked for, and the machine may be from an earlier try.
    echo 'SLURMD_OPTIONS="-b"' >/etc/default/slurmd
    restart slurmd
    echo 'SLURMD_OPTIONS=""' >/etc/default/slurmd
  elif [[ -n $is_changed ]]; then
    restart slurmd
  fi
}

accept() {
  inbox=$1 parcel=$1/parcel
  exec >&2
  take_settings
  admit_users
  if [[ $role == scheduler ]]; then share_homes; else mount_homes; fi
  take_slurm_files
  case $role in
    scheduler) start_controller ;;
    node) start_node "${2:-}" ;;
  esac
}

case ${1:-} in
  prepare) prepare ;;
  accept) accept "${@:2}" ;;
  *) sed -n '2,5s/^# \?//p' "$0" >&2; exit 2 ;;
esac
