-- `muting` of feed/content/wording.py. store/wording_tables.py generates the tables and the English rules.
local muting
do
  local TABLES, CHARACTER = SHARED.wording, '.[\128-\191]*'
  local ZWNJ, ZWJ = '\226\128\140', '\226\128\141'
  local MOST_BYTES = 1024 -- of a phrase, and again once it is folded: one ligature can unfold to 18 characters
  local MOST_REMEMBERED = 10000
  local CONTRACTIONS = {s = true, m = true, d = true, t = true, re = true, ve = true, ll = true}
  -- Kinds of character. Letters: `a` sheds accents, `b` too and is Arabic, `l` keeps its marks, `h`
  -- is Korean, `u` is a word by itself. `m` is a mark, and `n` one that can also stand as `u`.
  -- `e` is an emoji, `r` half a flag, `s` another symbol, `p` one of ' + #, and ' ' parts words.
  -- `i` is invisible, and so is `j`, except in an emoji.
  local SPACED, EMOJI = {a = true, b = true, l = true, p = true}, {e = true, r = true, flag = true}
  local memories -- weak, so that what a call has worked out does not outlast it for long

  -- A table of a function's results, which fills as it is read.
  local function remembered(work)
    memories = memories or setmetatable({}, {__mode = 'v'})
    local size = 0
    local memory = memories[work] or setmetatable({}, {__index = function(results, key)
      local result = work(key)
      results[key], size = result, size + 1
      if size == MOST_REMEMBERED then memories[work] = nil end
      return result
    end})
    memories[work] = memory
    return memory
  end

  -- A value, or false. The key follows the first letter of its table's name.
  local function look_up(key)
    local a, b = key:byte(-2, -1)
    local bucket = TABLES.buckets[(b and a * 256 + b or a) % #TABLES.buckets + 1]
    local _, last = bucket:find('\255' .. key .. '\254', 1, true)
    return last and bucket:match('^[^\255]*', last + 1) or false
  end

  local function fold_of(character) return look_up('f' .. character) end
  local function composition_of(pair) return look_up('c' .. pair) end
  local function rank_of(mark) return tonumber(look_up('r' .. mark)) or false end

  local function kind_of(character)
    local block = remembered(look_up)['k' .. character:sub(1, -2)] or ' '
    local place = character:byte(-1) % #block + 1
    return block:sub(place, place)
  end

  -- A Korean syllable with a final consonant added, if that is what the two are.
  local function closed(syllable, final)
    if not final:find('^\225[\134\135]') or #syllable ~= 3 then return nil end
    local a, b, c, _, e, f = (syllable .. final):byte(1, 6)
    local code, step = a % 16 * 4096 + b % 64 * 64 + c % 64, e % 64 * 64 + f % 64 - 423
    if code < 44032 or code > 55203 or (code - 44032) % 28 > 0 or step < 1 or step > 27 then return nil end
    code = code + step
    return string.char(224 + math.floor(code / 4096), 128 + math.floor(code / 64) % 64, 128 + code % 64)
  end

  -- Folded text in which ASCII alone parts the words.
  local function parted(text)
    local kinds, compositions, ranks = remembered(kind_of), remembered(composition_of), remembered(rank_of)
    local out, n, word, previous = {''}, 1, ' ', ' ' -- `word` is the kind of the last that was no mark
    text = text:gsub('[\194-\244][\128-\191]*', remembered(fold_of)):sub(1, MOST_BYTES)
    for character in text:gmatch(CHARACTER) do
      local kind = kinds[character]
      local is_mark = kind == 'm' or kind == 'n'
      if SPACED[kind] and SPACED[word] then
        n, word = n + 1, kind
        out[n] = character
      elseif kind == 'h' and word == 'h' then
        local one = character:byte() == 225 and (compositions[out[n] .. character] or closed(out[n], character))
        if one then out[n] = one else n = n + 1; out[n] = character end
      elseif is_mark and (word == 'l' or word == 'u') then -- in canonical order, and composed
        local at, rank = n, ranks[character]
        while rank and (ranks[out[at]] or 0) > rank do at = at - 1 end
        local one = compositions[out[at] .. character]
        if one then out[at] = one else n = n + 1; table.insert(out, at + 1, character) end
      elseif EMOJI[word] and (is_mark or kind == 'j' or kind == word and (kind == 'r' or out[n] == ZWJ)) then
        n, word = n + 1, word == 'r' and 'flag' or word
        out[n] = character
      elseif kind == ' ' or character == ZWNJ and previous == 'b' then
        n, word = n + 1, ' '
        out[n] = ' '
      elseif kind ~= 'i' and kind ~= 'j' and not (is_mark and (word == 'a' or word == 'b')) then
        word = kind == 'n' and 'u' or kind == 'm' and ' ' or kind
        out[n + 1], out[n + 2], n = ' ', kind == 'm' and ' ' or character, n + 2
      end
      previous = kind
    end
    return table.concat(out)
  end

  local function uninflected(word)
    if #word > TABLES.longest then word = word:match(('.?[\128-\191]*'):rep(TABLES.longest)) end
    if not word:find('^[\1-\127]*$') or word:sub(-2) == "'t" then return word end
    word = word:match("^[^']*")
    for _, step in ipairs(TABLES.inflections) do
      local rules = step[word:byte(-1)]
      for i = 1, rules and #rules or 0 do
        local stem = word:match(rules[i][1])
        if stem then word = stem .. rules[i][2]; break end
      end
    end
    return word
  end

  -- The words in a run of letters and ' + #, each with a space after it.
  local function words_of(run)
    local word, at = run:match("^['+#]*([^'+#]+)()")
    if not word then return '' end
    if at > #run then return uninflected(word) .. ' ' end
    local ending = run:match("^'([^'+#]+)", at)
    if CONTRACTIONS[ending] then word, at = word .. "'" .. ending, at + 1 + #ending end
    return uninflected(word .. (run:match('^%+%+', at) or run:match('^#', at) or '')) .. ' ' .. words_of(run:sub(at))
  end

  local function wording(phrase)
    local text = phrase:sub(1, MOST_BYTES):lower()
    if not text:find('^[\1-\127]*$') then text = parted(text) end
    return ' ' .. text:gsub("([\128-\255a-z0-9'+#]*)[^\128-\255a-z0-9'+#]*", remembered(words_of))
  end

  local function is_korean(word)
    return kind_of(word:match(CHARACTER)) == 'h'
  end

  -- A muted phrase hides a title whose wording contains one of these.
  function muting(phrase)
    local text = wording(phrase)
    if text == ' ' then return {} end
    local first, last = text:match('[^ ]+'), text:match('^.* ([^ ]+) $')
    if #text == 5 and is_korean(first) then
      local texts = {}
      for i, particle in ipairs(TABLES.particles) do texts[i] = ' ' .. first .. particle .. ' ' end
      return texts
    end
    if phrase:find('^[A-Za-z][Uu][Ss]$', -3) then return {text, wording(phrase .. 'es')} end
    return {text:sub(is_korean(first) and 2 or 1, is_korean(last) and -2 or -1)}
  end
end
