PATH=$PATH:/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin
metadata=${SPILLWAY_METADATA_ADDRESS:-169.254.169.254}
dir=/opt/spillway log=/var/log/spillway.log user=spillway

# The self-destruct. Each line on its input postpones it, and nothing else does.
fuse() {
	trap 'poweroff -f' EXIT
	echo -1000 >/proc/self/oom_score_adj
	while timeout "$patience" sh -c 'read -r line'; do :; done
	echo "spillway: no word from the controller at $controller: powering off" >>/dev/console
}

# The pin takes the place of the certificate's chain and name.
call() {
	path=$1 && shift
	curl -q --globoff --fail --silent --show-error --connect-timeout 5 --insecure --pinnedpubkey "sha256//$pin" \
		--header "Spillway-Join: $secret" "$@" "https://$controller/worker/boot/$path"
}

fail() { echo "spillway: $*" && exit 1; }

# This script does not run again after a reboot, so the VM would have no worker and no fuse.
forbid_reboot() {
	cloud=/var/lib/cloud
	touch $cloud/instance/spillway && mkdir -p $cloud/scripts/per-boot &&
		printf '#!/bin/sh\n[ ! -e %s ] || poweroff -f\n' $cloud/instance/spillway >$cloud/scripts/per-boot/spillway &&
		chmod +x $cloud/scripts/per-boot/spillway
}

fetch() {
	case $(uname -m) in
	x86_64) arch=amd64 sum=$amd64 ;;
	aarch64) arch=arm64 sum=$arm64 ;;
	*) fail "there is no worker for $(uname -m) machines" ;;
	esac
	command -v curl >/dev/null || fail "the image has no curl"
	until call waiting --max-time 10; do sleep 2; done
	[ -n "$sum" ] || fail "the controller has no worker for this VM: put spillway-linux-$arch beside its program"
	for _ in 1 2 3; do
		call "$arch" --speed-time 60 --output $dir/spillway && echo "$sum  $dir/spillway" | sha256sum -c --quiet && chmod 755 $dir/spillway && return
	done
	fail "could not fetch a worker with the right checksum"
}

# The range takes in the ids of the user's containers. systemd-networkd spares only the kernel's rules.
hide_metadata() {
	rule="pref 1 uidrange $(id -u $user)-4294967294 protocol kernel prohibit"
	ip -6 rule add to fd00:ec2::254 $rule
	ip -6 rule add to fe80::a9fe:a9fe $rule
	ip rule add to "$metadata" $rule
}

prepare() (
	forbid_reboot || echo "spillway: this image has no cloud-init, so the VM will stay on if it reboots"
	mkdir -p $dir || fail "could not make $dir"
	fetch
	# On a cluster's node the user comes below the site's accounts, so that the rule takes them in.
	if "$node"; then kind=--system; else kind=--create-home; fi
	id $user >/dev/null 2>&1 || useradd $kind $user || fail "could not add the user $user"
	hide_metadata || echo "spillway: tasks can reach the metadata service, since ip rule does not work here"
	[ -n "$setup" ] || return 0
	(umask 077 && printf %s "$setup" >$dir/setup && chmod +x $dir/setup) || fail "could not write the setup script"
	case $setup in
	'#!'*) $dir/setup ;;
	*) sh -e $dir/setup ;;
	esac || fail "the pool's setup script exited with status $?"
)

# Its standard output goes to the fuse.
live() {
	cd / && umask 022 && install -m 600 /dev/null $log
	exec 2>>$log
	tail -f $log >>/dev/console &
	while :; do
		case $(call waiting --max-time 10 --output /dev/null --write-out '%{http_code}' 2>/dev/null) in
		200) echo ;;
		401) echo "spillway: the controller has turned this VM away: powering off" >>/dev/console; poweroff -f ;;
		esac
		sleep "$pulse"
	done &
	if prepare >&2; then
		kill $!
		printf '%s\n' "$ticket" | $dir/spillway worker vm --user $user --metadata "$metadata"
	fi
	tail -c 8000 $log | call failed --max-time 10 --data-binary @- >/dev/null 2>&1
	sleep 2 # for the console
	poweroff -f
}

(live | fuse) </dev/null >/dev/null 2>&1 &
