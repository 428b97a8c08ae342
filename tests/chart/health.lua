-- Runs the health script as Argo CD does: in Lua 5.1, with `obj` as a global and without the string library.
local function health(status)
  local script = assert(loadfile("examples/gitops/health.lua"))
  return setfenv(script, { obj = { metadata = { generation = 2 }, status = status }, ipairs = ipairs })()
end

local function observed(phase, ready, other)
  local conditions = { { type = "Ready", status = ready, reason = "Why", message = "ready" } }
  conditions[2] = other and { type = other, status = "True", reason = "Why", message = "other" }
  return { observedGeneration = 2, phase = phase, conditions = conditions }
end

local edited = observed("Completed", "True")
edited.observedGeneration = 1

for name, case in pairs({
  ["no status"] = { nil, "Progressing" },
  ["just created"] = { { observedGeneration = -1 }, "Progressing" },
  ["edited since it finished"] = { edited, "Progressing" },
  ["running"] = { observed("Running", "False", "Reconciling"), "Progressing", "ready" },
  ["suspended"] = { observed("Suspended", "False", "Reconciling"), "Suspended", "ready" },
  ["blocked"] = { observed("Blocked", "False", "Stalled"), "Degraded", "Why: other" },
  ["an enforced gate failed"] = { observed("Completed", "False", "Stalled"), "Degraded", "Why: other" },
  ["finished"] = { observed("Completed", "True", "Complete"), "Healthy", "ready" },
  ["a valid team"] = { observed(nil, "True"), "Healthy", "ready" },
}) do
  local found = health(case[1])
  assert(found.status == case[2], name .. ": " .. found.status)
  assert(case[3] == nil or found.message == case[3], name .. ": " .. tostring(found.message))
end
