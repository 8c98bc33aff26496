-- The script for wrk. If its argument gives a rate, all connections share one schedule,
-- and each request goes out on whichever is free.
local ffi = require("ffi")
ffi.cdef([[
  typedef struct { long seconds, nanoseconds; } instant;
  int clock_gettime(int clock, instant *now);
]])
local now, monotonic = ffi.new("instant"), 1
local interval, due -- in milliseconds

function delay()
  ffi.C.clock_gettime(monotonic, now)
  local ms = tonumber(now.seconds) * 1e3 + tonumber(now.nanoseconds) / 1e6
  due = (due or ms) + interval
  return math.max(0, due - ms)
end

function init(args)
  if args[1] then
    interval = 1000 / args[1]
  else
    delay = nil
  end
end

function done(summary, latency)
  local e = summary.errors
  local failed = e.connect + e.read + e.write + e.status + e.timeout
  print(string.format("%d %d %d %d", summary.requests, failed, latency:percentile(50), latency:percentile(99)))
end
