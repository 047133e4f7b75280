-- Only the author's own shard gets their id. The others get an empty one with the hash.
function APPLY.post(id, record, author, hash)
  local post, old, was_too_old = cjson.decode(record), read_post(id), false
  if old then
    if not is_later(post[VERSION], post[TIE], old[VERSION], old[TIE]) then return end
    was_too_old = not leave_hot(id, old) and not is_deleted(old)
    drop_author(id)
    if post[TITLE] ~= old[TITLE] then call('HDEL', P .. 'vectors', id) end
  end
  if author and is_erased(hash, post[CREATED]) then
    author, record, post[BYLINE] = nil, without_byline(record), nil
  end
  call('SET', P .. 'post:' .. id, record)
  place_post(id, post)
  end_waiting(id, (struct.unpack('<d', places[id])))
  if enter_hot(id, post) and was_too_old then call('HINCRBY', META, 'revivals', 1) end
  if author then
    call('HSET', P .. 'authors', id, hash .. author)
    if author == '' then
      call('ZADD', AUTHORED .. hash, post[CREATED], id)
    else
      add_authorship(author, id, post[CREATED])
      due[author] = true
    end
  end
  posted[#posted + 1] = id
end
