function APPLY.community(name, rule)
  local new, old = cjson.decode(rule), read_rule('c' .. name)
  if old and not is_later(new[2], new[3], old[2], old[3]) then return end
  write_rule('c' .. name, rule)
  reshelve_all(P .. 'hot:' .. name)
  reshelve_all(P .. 'withheld:' .. name)
end
