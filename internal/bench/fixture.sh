# Shared setup for the benchmarks. The proxy runs alone on core 0, and everything else on
# core 1. Source this from the repository's root. Set DARKFORK to measure an existing
# binary instead of a fresh build.
export LC_ALL=C
port=${PORT:-18080} # and up to eleven after it
proxy=127.0.0.1:$port admin=127.0.0.1:$((port + 1)) prod=127.0.0.1:$((port + 2)) test=127.0.0.1:$((port + 3))

require() {
  for program; do
    command -v "$program" >/dev/null || { echo "$program is not on the PATH: see docs/performance.md" >&2; exit 2; }
  done
}
require nginx wrk curl taskset

# Steal time is CPU time that a virtual machine's host gives to others. It mostly affects
# p99.
ticks() { awk 'NR == 1 { print $2 + $4 + $8, $9 }' /proc/stat; }
ticks_before=$(ticks)
stolen_since() { echo "$1 $(ticks)" | awk '{ printf "%.1f", 100 * ($4 - $2) / ($3 - $1 + $4 - $2 + 1) }'; }

# retry_if_stolen COMMAND... runs the command, and once more if steal time was 3% or
# more.
retry_if_stolen() {
  local try before
  for try in 1 2; do
    before=$(ticks)
    "$@"
    [ "$(calc "($(stolen_since "$before") < 3)")" = 0 ] || return 0
  done
  echo "A round counts that the host disturbed $try times." >&2
}

work=$(mktemp -d)
missed=0
clean_up() {
  local status=$?
  echo "The host held back $(stolen_since "$ticks_before")% of the CPU time that was asked for."
  kill -CONT $(jobs -p) 2>/dev/null || true
  kill $(jobs -p) 2>/dev/null || true
  wait
  rm -rf "$work"
  exit $((status ? 2 : missed))
}
trap clean_up EXIT
darkfork=${DARKFORK:-$work/darkfork}
[ -n "${DARKFORK:-}" ] || deploy/build "$work"

# The two answers differ in one number, so both are redacted and stored.
prod_answer=$(<redact/testdata/portfolio.json)
test_answer=${prod_answer/412870.55/412870.56}

fetch() { curl -fsS --noproxy '*' --max-time 5 --retry 5 --retry-connrefused --no-show-error "${@:2}" "http://$1"; }

stop() {
  kill "$@"
  wait "$@" || true
}

# start_nginx NAME CORE DIRECTIVES runs one process.
start_nginx() {
  cat >"$work/$1.conf" <<END
daemon off; master_process off; pid $work/$1.pid;
events { worker_connections 4096; }
http {
  access_log off; keepalive_requests 100000000; default_type application/json;
  client_body_temp_path $work; proxy_temp_path $work; fastcgi_temp_path $work; uwsgi_temp_path $work; scgi_temp_path $work;
  $3
}
END
  taskset -c "$2" nginx -e stderr -c "$work/$1.conf" &
}

# start_origin prod|test DIRECTIVES starts an nginx whose directives make the answer. It
# sets prod_pid or test_pid.
start_origin() {
  start_nginx "$1" 1 "server { listen ${!1}; location = /status { stub_status; } location / { $2; } }"
  printf -v "$1_pid" %s $!
  fetch "${!1}/status" >/dev/null
}

start_origins() {
  start_origin prod "${1:-return 200 '$prod_answer'}"
  start_origin test "${2:-return 200 '$test_answer'}"
}

# served prod|test prints how many requests the origin has received.
served() { fetch "${!1}/status" | awk 'NR == 3 { print $3 }'; }

# start_proxy FLAG... sets pid.
start_proxy() {
  DARKFORK_REDACT_KEY="a key for the benchmark alone" taskset -c 0 "$darkfork" proxy \
    --listen "$proxy" --admin "$admin" --prod "http://$prod" --test "http://$test" "$@" 2>"$work/log" &
  pid=$!
  fetch "$admin/readyz" >/dev/null
}

# start_load SECONDS [RATE] sends the proxy RATE requests a second or, with no RATE, as
# many as it can answer. It sets load_pid.
start_load() {
  taskset -c 1 wrk -t1 -c"${connections:-32}" -d"$1s" --timeout 10s -s internal/bench/load.lua \
    -H 'X-Client-Id: C10042' "http://$proxy/clients/C10042/portfolio" -- ${2:-} >"$work/wrk.$proxy" &
  load_pid=$!
}

# await_load waits for the load to end, and fails if any request did. It sets answered,
# and p50 and p99 in microseconds.
await_load() {
  wait "$load_pid"
  read -r answered failed p50 p99 < <(tail -n 1 "$work/wrk.$proxy")
  [ "$failed" = 0 ] || { cat "$work/wrk.$proxy" >&2; return 1; }
}

load() { start_load "$@"; await_load; }

# cpu prints the CPU time that the proxy has used, in microseconds.
cpu() { awk '{ ns += $1 } END { printf "%.0f", ns / 1000 }' "/proc/$pid"/task/*/schedstat; }

# memory VmRSS|VmHWM prints the current or peak memory of pid, in MiB.
memory() { awk -v name="$1:" '$1 == name { printf "%.1f", $2 / 1024 }' "/proc/$pid/status"; }

metric() { fetch "$admin/metrics" | awk -v name="$1" '$1 == name { print $2 + 0 }'; }

# drain_lake prints how many of the lake's pairs have both answers, and empties it.
drain_lake() {
  cat "$work"/lake/*/*/*/*/* | grep -F '"total":412870.55' | grep -cF '"total":412870.56' || true
  rm -rf "$work/lake"
}

# store_pair sets pair to a record that the proxy has stored.
store_pair() {
  start_origins
  start_proxy --lake "$work/lake"
  fetch "$proxy/clients/C10042/portfolio" -H 'X-Client-Id: C10042' >/dev/null
  stop "$pid" "$prod_pid" "$test_pid"
  pair=$(grep -h '"kind":"pair"' "$work"/lake/*/*/*/*/*)
  rm -r "$work/lake"
}

# pairs COUNT CLIENTS [FIRST [EVERY]] repeats that pair under other clients, and ids that count from FIRST.
# One client in EVERY fails.
pairs() {
  awk -v count="$1" -v clients="$2" -v first="${3:-0}" -v every="${4:-0}" '{
    id = index($0, "\"id\":\"") + 6; client = index($0, "[client:") + 8
    head = substr($0, 1, id - 1); middle = substr($0, id + 26, client - id - 26); failing = tail = substr($0, client + 16)
    sub(/412870.56/, "4128.7055", failing)
    for (i = first; i < first + count; i++)
      print head sprintf("%026d", i) middle sprintf("%016x", i % clients) (every && i % clients % every == 0 ? failing : tail)
  }' <<<"$pair"
}

calc() { awk "BEGIN { print $1 }"; }

# record ROW COLUMN FORMULA saves one round's figure. median, minimum and maximum take ROW COLUMN,
# and print that statistic over the rounds.
record() { calc "$3" >>"$work/figures.$1.$2"; }
median() { sort -g "$work/figures.$1.$2" | awk '{ all[NR] = $1 } END { print (all[int((NR + 1) / 2)] + all[int(NR / 2) + 1]) / 2 }'; }
minimum() { sort -g "$work/figures.$1.$2" | sed -n 1p; }
maximum() { sort -g "$work/figures.$1.$2" | sed -n '$p'; }

# target LABEL FORMULA COMPARISON prints whether a figure meets its target. After a miss,
# the script's exit code is 1.
target() {
  local figure verdict=MISSED
  figure=$(calc "$2")
  if [[ $figure =~ ^-?[0-9] && $(calc "($figure $3)") = 1 ]]; then verdict=met; else missed=1; fi
  printf '%-7s %s: %.2f (%s)\n' "$verdict" "$1" "$figure" "$3"
}
