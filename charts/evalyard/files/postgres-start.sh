#!/bin/sh
set -eu

# Built aside, so that an interrupted first start is simply redone.
if [ ! -d /data/pg ]; then
  rm -rf /data/new
  # The superuser has no password, so it can log in only from inside this pod.
  initdb -D /data/new -U postgres --auth-local trust --auth-host scram-sha-256 -E UTF8 --locale C --data-checksums
  echo 'host evalyard all all scram-sha-256' >>/data/new/pg_hba.conf
  postgres --single -D /data/new -c exit_on_error=on postgres <<SQL
CREATE ROLE evalyard LOGIN CREATEROLE
CREATE DATABASE evalyard OWNER evalyard
SQL
  mv /data/new /data/pg
fi

# Some storage drivers make the volume writable by its group on every mount, which PostgreSQL refuses.
chmod 700 /data/pg
rm -f /tmp/password
exec postgres -D /data/pg -c 'listen_addresses=*' -k /tmp "$@"
