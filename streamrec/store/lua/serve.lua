#!lua flags=allow-oom
-- Take on the operator's `input.records`, and any `input.pin`: when it was decided, and a model's version.
--include lib/kinds
for _, text in ipairs(input.records) do APPLY.serving(text) end
if input.pin and input.pin[1] > (tonumber(call('HGET', P .. 'site', 'pinned_at')) or 0) then
  call('HSET', P .. 'site', 'pinned_at', string.format('%.6f', input.pin[1]), 'pinned', string.format('%d', input.pin[2]))
  replan()
end
return 1
