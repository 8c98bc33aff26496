# What the benchmarks of the proxy share: it runs alone on core 0, and all else on
# core 1. Source this from the repository's root.
port=${PORT:-18080} # and the four after it
proxy=127.0.0.1:$port admin=127.0.0.1:$((port + 1)) prod=127.0.0.1:$((port + 2)) test=127.0.0.1:$((port + 3))

work=$(mktemp -d)
trap 'kill $(jobs -p) 2>/dev/null || true; wait; rm -rf "$work"' EXIT
CGO_ENABLED=0 go build -o "$work/darkfork" ./cmd/darkfork

# The two answers differ in one number, so both are redacted and stored.
prod_answer=$(<redact/testdata/portfolio.json)
test_answer=${prod_answer/412870.55/412870.56}

fetch() { curl -fsS --noproxy '*' --retry 5 --retry-connrefused --no-show-error "http://$1"; }

# start_origins PROD TEST takes the nginx directives that make each leg's answer.
start_origins() {
  cat >"$work/nginx.conf" <<END
daemon off; master_process off; pid $work/nginx.pid;
events { worker_connections 4096; }
http {
  access_log off; keepalive_requests 100000000; default_type application/json;
  client_body_temp_path $work; proxy_temp_path $work; fastcgi_temp_path $work; uwsgi_temp_path $work; scgi_temp_path $work;
  server { listen $prod; $1; }
  server { listen $test; $2; }
}
END
  taskset -c 1 nginx -e stderr -c "$work/nginx.conf" &
  fetch "$prod" >/dev/null
  fetch "$test" >/dev/null
}

# start_proxy FLAG... sets pid.
start_proxy() {
  DARKFORK_REDACT_KEY="a key for the benchmark alone" taskset -c 0 "$work/darkfork" proxy \
    --listen "$proxy" --admin "$admin" --prod "http://$prod" --test "http://$test" "$@" 2>"$work/log" &
  pid=$!
  fetch "$admin/readyz" >/dev/null
}

# load SECONDS [WRK_FLAG...]
load() {
  taskset -c 1 wrk -t1 -c32 -d"$1s" "${@:2}" -H 'X-Client-Id: C10042' "http://$proxy/clients/C10042/portfolio" >"$work/wrk"
}

# memory VmRSS|VmHWM is the proxy's, now or at its peak, in MiB.
memory() { awk -v name="$1:" '$1 == name {printf "%.1f", $2 / 1024}' "/proc/$pid/status"; }
