-- A read's options, checked against feed/options.py's schema, and the tokens of preferences among
-- them, as feed/content/eligibility.py derives them from stored ones.
--include page/wording
local MOST_OPTION_BYTES = 1000000

local function refuse(path, problem)
  error({message = 'ERR ' .. path:sub(1, 100):gsub('%c', ' ') .. ': ' .. problem})
end

-- The value, in which an integer that stands for a string has become its digits.
local function checked(value, schema, path)
  local kind, count = schema[1], 0
  if kind == 'string' and type(value) == 'number' and value % 1 == 0 and math.abs(value) < 2 ^ 53 then
    value = string.format('%.0f', value)
  end
  if kind == 'string' then
    local length = type(value) == 'string' and (#value <= schema.most and #value or select(2, value:gsub('[^\128-\191]', '')))
    if not length or length == 0 or length > schema.most then refuse(path, 'must be a string of 1 to ' .. schema.most .. ' characters') end
  elseif kind == 'number' or kind == 'boolean' then
    if type(value) ~= kind then refuse(path, 'must be a ' .. kind) end
    if schema.most and not (math.abs(value) <= schema.most) then refuse(path, 'must be within ' .. schema.most .. ' of 0') end
  else
    local shape = kind == 'list' and 'must be a list' or 'must be an object'
    if type(value) ~= 'table' then refuse(path, shape) end
    for key, inner in pairs(value) do
      if (type(key) == 'number') ~= (kind == 'list') then refuse(path, shape) end
      local of = schema.of or schema.fields[key]
      count = count + 1
      if count > (schema.most or count) then refuse(path, 'is over the limit of ' .. schema.most) end
      if schema.fields and (inner == cjson.null and of or path == 'preferences' and (key == 'type' or key == 'user_id' or key == 'timestamp')) then
        value[key] = nil
      elseif not of then
        refuse(key, 'there is no such ' .. (path == 'preferences' and 'field of preferences' or 'option'))
      else
        value[key] = checked(inner, of, schema.fields and key or path)
      end
    end
  end
  return value
end

-- The options, or else nothing and an error's text.
local function read_options(text)
  if not text or text == '' then return {} end
  if #text > MOST_OPTION_BYTES then return nil, 'ERR the options are over the limit of 1,000,000 bytes' end
  local is_json, options = pcall(cjson.decode, text)
  if not is_json then return nil, 'ERR the options are not valid JSON' end
  local is_valid, failure = pcall(checked, options, SHARED.options, 'options')
  if not is_valid then return nil, failure.message end
  if #table.concat(options.preferences and options.preferences.muted_words or {}) > SHARED.most_muted_bytes then
    return nil, 'ERR muted_words: those of a read may take ' .. SHARED.most_muted_bytes .. ' bytes'
  end
  return options
end

local function lowered(text)
  return (text:gsub('[A-Z_]', function(letter) return letter == '_' and '-' or string.char(letter:byte() + 32) end))
end

local function host_name(domain)
  local rest = lowered(domain):gsub('^%s*', ''):gsub('^[a-z]+://', ''):gsub('^%*?%.', ''):gsub('^www%.', '')
  return rest:match('^[^/:%s]*'):match('^.*[^.]') or ''
end

-- Given preferences as stored ones are kept. They hold a subscription only if the stored ones do.
local function described(given, stored_holds)
  local refuses, holds, names, tags, wordings = {}, {given.show_nsfw and SHARED.adult or nil}, {}, {}, {}
  for _, name in ipairs(given.muted_communities or {}) do refuses[#refuses + 1] = 'c' .. name end
  for _, name in ipairs(given.muted_domains or {}) do refuses[#refuses + 1] = 'h' .. host_name(name) end
  for _, name in ipairs(given.muted_labels or {}) do refuses[#refuses + 1] = 't' .. name end
  for _, name in ipairs(given.subscribed_communities or {}) do holds[#holds + 1] = stored_holds['c' .. name] and 'c' .. name or nil end
  for i, name in ipairs(given.muted_authors or {}) do names[i] = redis.sha1hex(name):sub(1, SHARED.name_length) end
  for i, name in ipairs(given.languages or {}) do
    local tag = (lowered(name):match('^.*[^ ]') or ''):match('[^ ].*') or ''
    tags[i] = tag == 'und' and '' or tag
  end
  for _, phrase in ipairs(given.muted_words or {}) do
    for _, part in ipairs(muting(phrase)) do wordings[#wordings + 1] = part end
  end
  return {
    refuses = refuses, holds = holds, muted_names = names, language_tags = tags, muted_wordings = wordings,
    handicaps = given.handicaps, subscribed_communities = given.subscribed_communities,
  }
end
