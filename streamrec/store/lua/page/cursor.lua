-- A cursor is the links shown so far. After a dot it may have a mark: the score and the id of the post
-- at which a search ran out of time.
local function read_cursor(cursor)
  local links, rest = cursor:match('^([0-9a-f]*)(.*)') -- it always matches, so it never backtracks
  if #links % LINK_LENGTH ~= 0 or #links >= SHARED.max_depth * LINK_LENGTH then return end
  if rest == '' then return links end
  local mark = rest:match('^%.([0-9a-f]*)$')
  if not mark or #mark < 16 or #mark > 2064 or #mark % 2 == 1 then return end
  mark = mark:gsub('..', function(digits) return string.char(tonumber(digits, 16)) end)
  return links, {score = struct.unpack('<d', mark), id = mark:sub(9)}
end

local function written_mark(mark)
  if not mark then return '' end
  return '.' .. (struct.pack('<d', mark.score) .. mark.id):gsub('.', function(byte) return string.format('%02x', byte:byte()) end)
end
