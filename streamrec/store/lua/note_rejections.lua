#!lua
-- Count rejected events that came by no log, and so need no offsets.
--include lib/kinds
APPLY.rejected(input)
return 1
