#!lua flags=no-writes
-- One page of a scan, for Python.
--include lib/scan
return scan_on(input.command, P .. input.name, input.cursor, input.count)
