# Lets several proxies take turns of a tenth of a second, so that all meet the same moods of
# the machine. Source this after rig.sh, and set names and addresses.
declare -A pids loaders since

# each COMMAND runs it for each proxy in turn, with its name, proxy, pid and loader set.
each() {
  for name in "${names[@]}"; do
    proxy=${addresses[$name]} pid=${pids[$name]:-} loader=${loaders[$name]:-}
    "$@"
    pids[$name]=$pid loaders[$name]=$loader
  done
}

hold() {
  since[$name]=$(cpu)
  start_load 3600
  sleep 0.1
  kill -STOP "$loader"
}

slice() { kill -CONT "$loader" && sleep 0.1 && kill -STOP "$loader" && sleep 0.02; }

# release notes a proxy's cpu and memory, and stops it.
release() {
  kill -CONT "$loader" && sleep 0.1 && kill -INT "$loader"
  await_load
  sleep 0.3 # for the last pairs, whose cost counts
  note "$name" cpu "($(cpu) - ${since[$name]}) / $answered"
  note "$name" memory "$(memory VmHWM)"
  stop "$pid"
}
