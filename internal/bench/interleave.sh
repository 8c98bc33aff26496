# Interleaves the load on several proxies in slices of 0.1 s, so that noise on the
# machine affects them all equally. Source this after fixture.sh, and set names and
# addresses.
declare -A pids load_pids cpu_before

# for_each_proxy COMMAND runs the command once for each proxy, with name, proxy, pid and
# load_pid set.
for_each_proxy() {
  for name in "${names[@]}"; do
    proxy=${addresses[$name]} pid=${pids[$name]:-} load_pid=${load_pids[$name]:-}
    "$@"
    pids[$name]=$pid load_pids[$name]=$load_pid
  done
}

start_slices() {
  cpu_before[$name]=$(cpu)
  start_load 3600
  sleep 0.1
  kill -STOP "$load_pid"
}

run_slice() { kill -CONT "$load_pid" && sleep 0.1 && kill -STOP "$load_pid" && sleep 0.02; }

# finish_slices ends the load, records the proxy's CPU time and memory, and stops it.
finish_slices() {
  kill -CONT "$load_pid" && sleep 0.1 && kill -INT "$load_pid"
  await_load
  sleep 0.3 # for the last pairs, whose cost counts
  record "$name" cpu "($(cpu) - ${cpu_before[$name]}) / $answered"
  record "$name" memory "$(memory VmHWM)"
  stop "$pid"
}
