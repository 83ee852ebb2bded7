# Powers the VM off, which stops it, when its loan ends. The end is read from the instance's own
# tag, so that it can be moved. If that cannot be read, the last one known counts.
PATH=$PATH:/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin
metadata=http://${SPILLWAY_METADATA_ADDRESS:-169.254.169.254}/latest
kept=${SPILLWAY_UNTIL_FILE:-/var/lib/cloud/instance/spillway-until}
pulse=${SPILLWAY_PULSE:-10}

ask() { curl -q --fail --silent --max-time 3 --noproxy '*' "$@"; }

take() {
	case $1 in
	'' | *[!0-9]*) return 1 ;;
	*) end=$1 ;;
	esac
}

refresh() {
	token=$(ask --request PUT --header 'X-aws-ec2-metadata-token-ttl-seconds: 60' "$metadata/api/token") &&
		take "$(ask --header "X-aws-ec2-metadata-token: $token" "$metadata/meta-data/tags/instance/spillway:until")" &&
		echo "$end" >"$kept"
}

watch() {
	take "$(cat "$kept")"
	# A kept VM is started just after its end is moved, which the metadata may not show at once.
	for _ in 1 2 3; do
		refresh
		[ "$(date +%s)" -ge "$end" ] || break
		sleep "$pulse"
	done
	while refresh; [ "$(date +%s)" -lt "$end" ]; do sleep "$pulse"; done
	poweroff || poweroff -f
}

# An image made from this VM has this script too, but its VMs have not had this loan.
[ -e "$kept" ] || exit 0
watch </dev/null >/dev/null 2>&1 &
