# Waits for Temporal, and makes the namespace `default` if it is not there.
for try in $(seq 60); do
  temporal operator namespace describe --namespace default >/dev/null 2>&1 && exit 0
  temporal operator namespace create --namespace default --retention 7d || sleep 2
done
echo "Temporal at $TEMPORAL_ADDRESS did not come up in $try tries." >&2
exit 1
