# Makes Temporal's two databases, or brings them up to this version. Safe to repeat.
set -eu
for part in temporal:temporal temporal_visibility:visibility; do
  sql() { temporal-sql-tool --plugin postgres12 --ep postgres -p 5432 -u temporal --db "${part%:*}" "$@"; }
  sql create
  sql setup-schema -v 0.0
  sql update-schema -d "/etc/temporal/schema/postgresql/v12/${part#*:}/versioned"
done
