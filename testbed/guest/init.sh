# The first process of a guest. It builds a machine in memory, and then runs the user-data on
# descriptor 3 as cloud-init would. The guest ends when its standard input does.
set -eu
umask 022
[ $$ = 1 ]
mount --make-rprivate /
mount -t tmpfs -o mode=755 guest /tmp
cd /tmp
mkdir -p usr etc/alternatives dev proc old opt home root run tmp var/tmp var/log var/mail var/lib/cloud/instance
chmod 1777 tmp var/tmp
for shared in usr etc/alternatives; do
	mount --rbind "/$shared" "$shared"
	mount -o remount,bind,ro "$shared"
done
if [ -n "$SHARED" ]; then
	mkdir -p ".$SHARED"
	mount --bind "$SHARED" ".$SHARED"
fi
for name in bin sbin lib lib64; do ln -s "usr/$name" "$name"; done
for device in null zero urandom; do
	touch "dev/$device"
	mount --bind "/dev/$device" "dev/$device"
done
mount -t proc proc proc
pivot_root . old
cd /
umount -l old

echo 'root:x:0:0::/root:/bin/sh' >/etc/passwd
echo 'root:x:0:' >/etc/group
echo 'USERGROUPS_ENAB yes' >/etc/login.defs
mount -t tmpfs -o mode=755 local /usr/local
mkdir /usr/local/sbin
printf '#!/bin/sh\nkill -TERM 1\n' >/usr/local/sbin/poweroff
chmod 755 /usr/local/sbin/poweroff

ip link set lo up
# On a real VM the metadata service is not local, so other rules come before the route to it.
ip rule add pref 100 lookup local
ip rule del pref 0

mkfifo -m 600 /dev/console
sed -u '/Power down$/Q' <>/dev/console &
console=$!
# Everything ends with this process, so it first lets the console catch up.
trap 'trap "" TERM; echo "Power down" >/dev/console; wait $console || :; exit "$POWERED_OFF"' TERM
(umask 077 && cat <&3 >/var/lib/cloud/instance/user-data)
chmod 700 /var/lib/cloud/instance/user-data
echo ready >&4
read -r _
exec 3<&0 4>&-
/var/lib/cloud/instance/user-data </dev/null 3<&- || echo "the user-data exited with status $?"
cat <&3 &
wait $!
