-- For wrk: posts a body of the given size, and counts as served only the answers that are that body.
local threads = {}

function setup(thread)
  table.insert(threads, thread)
end

function init(args)
  wrk.method = "POST"
  wrk.headers["Content-Type"] = "text/plain"
  wrk.body = string.rep("x", tonumber(args[1]))
  served = 0
end

function response(status, _, body)
  if status == 200 and body == wrk.body then served = served + 1 end
end

function done(summary, latency)
  local served, errors = threads[1]:get("served"), summary.errors
  local failed = summary.requests - served + errors.connect + errors.read + errors.write + errors.timeout
  print(string.format('{"served":%d,"errors":%d,"seconds":%f,"p50":%f,"p99":%f}', served, failed,
    summary.duration / 1e6, latency:percentile(50) / 1e3, latency:percentile(99) / 1e3))
end
