-- feed/arms.py and feed/receipts.py, for the read function. tests/feed/test_arms.py holds them together.
local BLEND, NO_TEAM = {strategy = 'blend'}, 0

-- The arms that serve a user, then their experiment if they are in one, and their arm's number from 0.
local function arms_of(user, default, experiment)
  experiment = user ~= '' and experiment and cjson.decode(experiment)
  local hash = experiment and redis.sha1hex(experiment.name .. ':' .. user)
  if not experiment or tonumber(hash:sub(1, 8), 16) / 2 ^ 32 >= experiment.shares[#experiment.shares][2] then
    return {default and cjson.decode(default).arm or BLEND}
  end
  if experiment.interleaves then return experiment.arms, experiment end
  local number = tonumber(hash:sub(9, 16), 16) % #experiment.arms
  return {experiment.arms[number + 1]}, experiment, number
end

-- Two lists that have passed every filter, as one, and each item's team. A round counts for neither
-- team if one of its posts is from a stand-in for its arm's own ranking.
local function draft(lists, limit, user)
  local items, teams, placed, at = {}, {}, {}, {1, 1}
  local function pick(team)
    while lists[team][at[team]] and placed[lists[team][at[team]][2][LINK]] do at[team] = at[team] + 1 end
    return lists[team][at[team]]
  end
  local function place(item, team)
    if #items < limit then items[#items + 1], teams[#teams + 1], placed[item[2][LINK]] = item, team, true end
  end
  while #items < limit and (pick(1) or pick(2)) do
    local picks = {pick(1) or false, pick(2) or false}
    if picks[1] and picks[2] and picks[1][2][LINK] ~= picks[2][2][LINK] then
      local low = picks[1][2][LINK] < picks[2][2][LINK] and 1 or 2
      local coin = redis.sha1hex(picks[low][2][LINK] .. picks[3 - low][2][LINK] .. user):byte(1) % 2
      local first, counts = coin == 0 and low or 3 - low, picks[1][5] and picks[2][5]
      place(picks[first], counts and first or NO_TEAM)
      place(picks[3 - first], counts and 3 - first or NO_TEAM)
    else
      place(picks[1] or picks[2], NO_TEAM)
    end
  end
  return items, teams, not pick(1)
end

local function receipt(model, experiment, number, items, teams)
  local parts = {string.format('%x', model), experiment and '.' .. experiment.id .. '.' .. (number or 'i')}
  for i, team in ipairs(teams or {}) do
    if team ~= NO_TEAM then parts[#parts + 1] = team .. redis.sha1hex(items[i][1]):sub(1, SHARED.mark_length) end
  end
  return table.concat(parts)
end
