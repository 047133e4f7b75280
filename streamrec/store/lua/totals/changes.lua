#!lua flags=no-writes
-- The posts whose part has changed after `input.reached`, and the latest before `input.redo`.
-- Returns where each of the two lists was cut, if it was, and their ids.
--include lib/posts
local new, reached = changed_after('changed:tallies', input.reached, input.most)
local old, redo = changed_before('changed:tallies', input.redo, math.ceil(input.most / 4))
return {reached or false, redo or false, table.concat(new, END) .. END .. table.concat(old, END)}
