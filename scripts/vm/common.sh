# shellcheck shell=bash
# What the scenes that run inside a guest share.
grep -qw ros-test-vm /sys/class/dmi/id/product_name || { echo "This reboots the machine: it is for the guest alone." && exit 1; }
cd /srv || exit 1
# shellcheck source=scripts/vm/checks.sh
. ./checks.sh

# Starts a wait condition, and writes its handle to NAME.handle.
condition() {
  ros-mock wait --json --timeout 4m >"$1.json" 2>"$1.log" &
  await grep -qs ROS_HANDLE_URL "$1.log"
  sed -n 's/^export ROS_HANDLE="\(.*\)"$/\1/p' "$1.log" >"$1.handle"
}

# Whether the condition NAME ends as STATUS, with TEXT in its report.
ends() {
  await test -s "$1.json" && grep -q "$2" "$1.json" && grep -q "$3" "$1.json" && return
  cat "$1.json"
  return 1
}

# Passes each POST to PORT on to the condition NAME.
relay() {
  python3 -c '
import http.server, sys, urllib.request
class Relay(http.server.BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        self.send_response(urllib.request.urlopen(sys.argv[2], body).status)
        self.end_headers()
http.server.HTTPServer(("127.0.0.1", int(sys.argv[1])), Relay).serve_forever()
' "$1" "$(sed -n 's/^export ROS_HANDLE_URL="\(.*\)"$/\1/p' "$2.log")" &
}

running() { systemctl -q is-enabled ros-agent && await systemctl -q is-active ros-agent; }
main_pid() { systemctl show --value -p MainPID ros-agent; }
