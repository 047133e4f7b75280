#!lua flags=allow-oom
-- Extend a lease if it is still this holder's.
--include lib/prelude
return call('GET', P .. input.key) == input.token and call('PEXPIRE', P .. input.key, input.ms) or 0
