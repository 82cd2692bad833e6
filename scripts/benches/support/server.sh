# shellcheck shell=bash
# What the benchmarks of ros-mock serve share.
# shellcheck source=scripts/lib/bench.sh
. scripts/lib/bench.sh

# start COMMAND...: a server whose first line is its URL. Sets url and server.
start() {
  : >"$scratch/url"
  "$@" >"$scratch/url" 2>/dev/null &
  export server=$!
  for _ in {1..100}; do read -r url <"$scratch/url" && return; sleep 0.1; done
  return 1
}

# handle NAME: the URL of a new wait's handle on that server. It takes all that a handle may hold.
handle() { curl -fsS --noproxy '*' -d '{"Count": 1000000}' "$url/waits/$1" | jq -r .Handle.URL; }

cat >"$scratch/post.lua" <<'END'
wrk.method = "POST"
wrk.headers["Content-Type"] = "application/json"
wrk.body = '{"status": "SUCCESS", "data": "ok"}'
END
