#!/bin/sh
# Ready means that the Secret's password lets the operator in. Seeing to that here covers
# every start, and a Secret that is replaced while the server runs.
set -eu

pg_isready -q
PASSWORD=$(cat /secret/password)
export PASSWORD
[ "$PASSWORD" != "$(cat /tmp/password 2>/dev/null)" ] || exit 0
psql -q -v ON_ERROR_STOP=1 <<'SQL'
\getenv password PASSWORD
ALTER ROLE evalyard PASSWORD :'password';
SQL
printf %s "$PASSWORD" >/tmp/password
