# shellcheck shell=bash
# The stubs that have more to do than succeed. Usage: pretend.bash COMMAND [ARG...]
name=$1
shift
line="$name${*:+ $*}"

tell() { printf '%s\t%s\t%.1000s\n' "$1" "${ROS_AGENT_JOB-}" "${line//$'\n'/ }" >/.ros-mock/run/calls; }
fact() { printf '%s\n' "$(<"/.ros-mock/run/metadata/meta-data/$1")"; }

real() {
  [[ -x /.ros-mock/real/$name ]] || { line=$name tell not-here && echo "$name: command not found" >&2 && exit 127; }
  exec -a "$name" "/.ros-mock/real/$name" "$@"
}

# On a server, the lines after a reboot race it. Here they always lose.
halt_host() {
  tell stubbed
  tell "$1"
  exec /.ros-mock/bin/ros-mock --host-stub=sleep sleep infinity
}

# The sandbox has one uid, so another user is root under another name and home.
run_as() {
  local user=$1 keep=$2 entry home=/home/$1
  shift 2
  while IFS=: read -ra entry; do [[ ${entry[0]-} == "$user" ]] && home=${entry[5]}; done </etc/passwd
  local environment=(HOME="$home" USER="$user" LOGNAME="$user")
  # As on a server, an exported ROS_HANDLE does not get through unless the environment is kept.
  [[ $keep ]] || environment=(-i "${environment[@]}" PATH="$PATH" LANG="${LANG-}" BASH_ENV="${BASH_ENV-}"
    TAR_OPTIONS="${TAR_OPTIONS-}" ROS_AGENT_JOB="${ROS_AGENT_JOB-}")
  tell stubbed
  exec -a env /.ros-mock/real/env "${environment[@]}" "$@"
}

pretend_sudo() {
  local user=root keep=
  while [[ ${1-} == -* ]]; do
    case $1 in
    -u | -[a-zA-Z]u | --user) user=${2-} && shift ;;
    -g | -p | -C | -D) shift ;;
    --preserve-env* | -E | -[a-zA-Z]E | -E[a-zA-Z]) keep=1 ;;
    --) shift && break ;;
    esac
    shift
  done
  run_as "$user" "$keep" "${@:-bash}"
}

pretend_su() {
  local user=root keep=1 command=(bash)
  while (($#)); do
    case $1 in
    -c | --command) command=(bash -c "${2-}") && shift ;;
    -lc) command=(bash -c "${2-}") keep= && shift ;;
    - | -l | --login) keep= ;;
    -s | --shell | -g) shift ;;
    -u) user=${2-} && shift ;;
    --) shift && command=("$@") && break ;;
    -*) ;;
    *) user=$1 ;;
    esac
    shift
  done
  run_as "$user" "$keep" "${command[@]}"
}

pretend_useradd() {
  local user='' home=
  while (($#)); do
    case $1 in
    -d | --home | --home-dir) home=${2-} && shift ;;
    -[bcefgGkKpsu] | --comment | --gecos | --gid | --groups | --ingroup | --password | --shell | --uid) shift ;;
    -*) ;;
    *) user=${user:-$1} ;;
    esac
    shift
  done
  tell stubbed
  echo "$user:x:0:0::${home:=/home/$user}:/bin/bash" >>/etc/passwd
  echo "$user:x:0:" >>/etc/group
  mkdir -p "$home" && : >>"$home/.bash_profile" && : >>"$home/.bashrc"
}

pretend_systemctl() {
  case " $* " in
  *' reboot '*) halt_host reboot ;;
  *' poweroff '* | *' halt '*) halt_host poweroff ;;
  *' is-active '*) [[ " $* " == *' -q '* || $* == *--quiet* ]] || echo active ;;
  *' is-enabled '*) echo enabled ;;
  *' is-system-running '*) echo running ;;
  *' status '*) echo '   Active: active (running)' ;;
  esac
  tell stubbed
}

pretend_shutdown() {
  local how=poweroff minutes=1 word
  for word; do
    case $word in
    -r | --reboot) how=reboot ;;
    -c | -k) tell stubbed && exit ;;
    now) minutes=0 ;;
    +[0-9]* | [0-9] | [0-9][0-9]) minutes=${word#+} ;;
    esac
  done
  [[ $minutes == 0 ]] && halt_host "$how"
  tell stubbed
  { sleep "${minutes}m" && tell "$how"; } </dev/null &>/dev/null &
}

pretend_hostname() {
  case ${1-} in
  -i | -I | --*ip-address*) fact private-ipv4 ;;
  '' | -*) printf '%s\n' "$(</etc/hostname)" ;;
  *) tell stubbed && echo "$1" >/etc/hostname ;;
  esac
}

pretend_ifconfig() {
  tell stubbed
  [[ ${1-} == lo ]] || cat <<END
eth0: flags=4163<UP,BROADCAST,RUNNING,MULTICAST>  mtu 1500
        inet $(fact private-ipv4)  netmask 255.255.0.0  broadcast 192.168.255.255
        ether $(fact mac)  txqueuelen 1000  (Ethernet)

END
  [[ ${1-} == eth0 ]] || cat <<END
lo: flags=73<UP,LOOPBACK,RUNNING>  mtu 65536
        inet 127.0.0.1  netmask 255.0.0.0

END
}

pretend_ip() {
  tell stubbed
  case " $* " in
  *' add '* | *' del '* | *' set '*) ;;
  *' r '* | *' route '*) echo "default via 192.168.255.253 dev eth0 src $(fact private-ipv4)" ;;
  *)
    [[ $* == *eth0* ]] || printf '1: lo: <LOOPBACK,UP,LOWER_UP> mtu 65536\n    inet 127.0.0.1/8 scope host lo\n'
    printf '2: eth0: <BROADCAST,MULTICAST,UP,LOWER_UP> mtu 1500 state UP\n    link/ether %s\n' "$(fact mac)"
    printf '    inet %s/16 brd 192.168.255.255 scope global eth0\n' "$(fact private-ipv4)"
    ;;
  esac
}

# A real key takes a second to make, and nothing here could use it.
pretend_ssh_keygen() {
  local type=rsa file=
  tell stubbed
  while (($#)); do
    case $1 in
    -t) type=${2-} && shift ;;
    -f) file=${2-} && shift ;;
    -[AFRly]) exit ;;
    esac
    shift
  done
  : "${file:=${HOME:-/root}/.ssh/id_$type}"
  mkdir -p "${HOME:-/root}/.ssh"
  echo 'a simulated private key' >"$file"
  echo "ssh-$type AAAAsimulated root@$(</etc/hostname)" >"$file.pub"
}

pretend_git() {
  [[ -e /.ros-mock/run/network ]] && real "$@"
  case " $* " in
  *' clone '*)
    local folder=${*: -1}
    [[ $folder == *:* ]] && folder=${folder##*/} folder=${folder%.git}
    tell stubbed
    mkdir -p -- "$folder"
    ;;
  *' fetch '* | *' pull '* | *' push '* | *' submodule '*) tell stubbed ;;
  *) real "$@" ;;
  esac
}

# Making a swap file or wiping a disk would fill the real one.
pretend_dd() {
  [[ $* == *of=/dev/[svx]* || ($* == *if=/dev/zero* && $* == *of=*) ]] || real "$@"
  tell stubbed
  for word; do [[ $word == of=* && $word != of=/dev/* ]] && : >>"${word#of=}"; done
  true
}

# A server's root can read every folder, and `set -e; find /` must not fail on those that we cannot.
pretend_find() {
  [[ (${1-} == / || ${1-} == /usr || ${1-} == /usr/) && ${2--} == -* && $* != *-delete* && $* != *-depth* ]] || real "$@"
  (($# > 1)) || set -- "$1" -true
  real "$1" -type d \( -path /proc -o -path /.ros-mock -o ! -readable \) -prune , \( "${@:2}" \)
}

# A data disk is blank until mkfs has been called for it.
pretend_blkid() {
  local device field='' code=2 number=0
  tell stubbed
  [[ " $* " != *' value '* ]] || field=UUID
  [[ $field && $* == *TYPE* ]] && field=TYPE
  while read -r device; do
    [[ $device == /dev/* && ($* != */dev/* || " $* " == *" $device "*) ]] || continue
    printf -v UUID '00000000-0000-4000-8000-%012d' $((++number))
    TYPE=ext4 code=0
    if [[ $field ]]; then echo "${!field}"; else echo "$device: UUID=\"$UUID\" TYPE=\"$TYPE\""; fi
  done < <(echo /dev/vda1 && cat /var/lib/simulated-file-systems 2>/dev/null)
  return "$code"
}

pretend_lsblk() {
  tell stubbed
  printf 'NAME SIZE TYPE MOUNTPOINT\nvda 40G disk\nvda1 40G part /\n'
  grep -qs vdb /.ros-mock/run/late-disks || echo 'vdb 100G disk'
}

pretend_lsb_release() {
  local NAME='' VERSION_ID='' VERSION_CODENAME=''
  # shellcheck source=/dev/null
  . /etc/os-release
  case $* in
  *c*) echo "${VERSION_CODENAME:-Core}" ;;
  -r* | -sr | *' -r'*) echo "$VERSION_ID" ;;
  -i* | -si | *' -i'*) echo "${NAME%% *}" ;;
  *) echo "$NAME $VERSION_ID" ;;
  esac
}

case $name in
uuidgen) printf '%s\n' "$(</proc/sys/kernel/random/uuid)" ;;
reboot) halt_host reboot ;;
poweroff | halt) halt_host poweroff ;;
init) if [[ ${1-} == 6 ]]; then halt_host reboot; elif [[ ${1-} == 0 ]]; then halt_host poweroff; fi ;;
service) pretend_systemctl "$@" ;;
runuser) pretend_su "$@" ;;
adduser) pretend_useradd "$@" ;;
hostnamectl) if [[ $* == *hostname\ * ]]; then pretend_hostname "${*: -1}"; else tell stubbed; fi ;;
groupadd) tell stubbed && echo "${*: -1}:x:0:" >>/etc/group ;;
getenforce) tell stubbed && echo Disabled ;;
fallocate) tell stubbed && : >>"${*: -1}" ;;
*) "pretend_${name//-/_}" "$@" ;;
esac
