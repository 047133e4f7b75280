#!lua
-- Note the names of unknown fields, which are no events and so need no offsets.
--include lib/kinds
for _, effect in ipairs(input) do APPLY.ignored(unpack(effect, 2)) end
return 1
