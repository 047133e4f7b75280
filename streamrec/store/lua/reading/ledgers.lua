#!lua flags=no-writes
-- The histories of as many of `input.users` as fit one short call, the first from `input.cursor`.
-- For the models, a suspended user has none, and the others' latest pages come too.
-- One more END closes a user's. Returns the users finished, the next cursor, the entries and both texts.
--include lib/context lib/scan
local MOST_PAGES, ENTRY_BYTES = 20, 100 -- pages weigh as one entry for so many bytes
local parts, pages, finished, cursor, entries = {}, {}, 0, input.cursor, 0
while finished < #input.users and entries + 3 * finished < 1500 do
  local user, scan, shown = input.users[finished + 1], {'0', {}}, ''
  if not (input.for_models and call('HGET', P .. 'irregular', user) == '1') then
    scan = scan_on('HSCAN', P .. 'ledger:' .. user, cursor, 1000)
    if input.for_models and cursor == '0' and scan[2][1] then shown = read_pages(user, MOST_PAGES) end
  end
  cursor, entries = scan[1], entries + #scan[2] / 2 + #shown / ENTRY_BYTES
  parts[#parts + 1], pages[#pages + 1] = as_history(scan[2]), shown
  if cursor == '0' then finished, parts[#parts + 1], pages[#pages + 1] = finished + 1, END, END end
end
return {finished, cursor, entries, table.concat(parts), table.concat(pages)}
