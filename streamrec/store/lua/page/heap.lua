-- A binary heap of entries with the highest score on top. Equal scores go by id, as in ZREVRANGE.
local function above(a, b)
  return a.score > b.score or (a.score == b.score and a.id > b.id)
end

local function push(heap, entry)
  local i = #heap + 1
  while i > 1 and above(entry, heap[math.floor(i / 2)]) do
    heap[i], i = heap[math.floor(i / 2)], math.floor(i / 2)
  end
  heap[i] = entry
end

local function pop(heap)
  local top, last = heap[1], table.remove(heap)
  local i, size = 1, #heap
  while 2 * i <= size do
    local child = 2 * i
    if child < size and above(heap[child + 1], heap[child]) then child = child + 1 end
    if not above(heap[child], last) then break end
    heap[i], i = heap[child], child
  end
  if size > 0 then heap[i] = last end
  return top
end
