# yaml-language-server: $schema=/usr/share/spillway/config.schema.json
#
# With no pools, the service runs its admins' tasks on this machine.
# /usr/share/doc/spillway/docs/configuration.md says how to add clouds.
# After a change: systemctl restart spillway. Running tasks carry on.
service:
  listen: 127.0.0.1:7077   # ":7077" lets other machines in, with TLS
