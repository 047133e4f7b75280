#!lua flags=no-writes
-- The histories of as many of `input.users` as fit one short call, the first from `input.cursor`.
-- For the models, a suspended user has none.
-- One more END closes a user's. Returns the users finished, the next cursor, the entries and the text.
--include lib/context
local parts, finished, cursor, entries = {}, 0, input.cursor, 0
while finished < #input.users and entries + 3 * finished < 1500 do
  local user, scan = input.users[finished + 1], {'0', {}}
  if not (input.for_models and call('HGET', P .. 'irregular', user) == '1') then
    scan = call('HSCAN', P .. 'ledger:' .. user, cursor, 'COUNT', 1000)
  end
  cursor, entries, parts[#parts + 1] = scan[1], entries + #scan[2] / 2, as_history(scan[2])
  if cursor == '0' then finished, parts[#parts + 1] = finished + 1, END end
end
return {finished, cursor, entries, table.concat(parts)}
