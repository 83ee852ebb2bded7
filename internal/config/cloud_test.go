package config_test

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/spillway/spillway/internal/config"
	"github.com/spillway/spillway/providers/openstack"
)

var _ = openstack.Settings(config.OpenStackSettings{}) // the two must stay alike

func TestKeysOfEachCloud(t *testing.T) {
	const text = `
pools:
  - name: lab
    cloud: campus
    region: North
    image: Debian 12
    network: private
    key_name: me
    security_groups: ssh
    zone: nova
    disk: 40GiB
    config_drive: yes
    setup: |
      apt-get update
      echo "$HOME"
    provider: openstack
    types: [{name: a, cpus: 4}]
  - name: aws
    provider: ec2
    region: eu-west-1
    profile: lab
    image: ami-1
    subnets: [subnet-1, subnet-2]
    security_groups: [sg-1]
    key_name: you
    instance_profile: worker
    disk: 100GB
    setup: dnf -y install R
    max_vms: 1
    types: [{name: b, cpus: 2, price: 0.1}]
`
	want := []config.Backend{
		{Provider: config.OpenStack, Setup: "apt-get update\necho \"$HOME\"\n", OpenStack: config.OpenStackSettings{
			Cloud: "campus", Region: "North", Image: "Debian 12", Network: "private", KeyName: "me",
			SecurityGroups: []string{"ssh"}, Zone: "nova", Disk: 40 << 30, ConfigDrive: true,
		}},
		{Provider: config.EC2, Setup: "dnf -y install R", EC2: config.EC2Settings{
			Region: "eu-west-1", Profile: "lab", Image: "ami-1", Subnets: []string{"subnet-1", "subnet-2"},
			SecurityGroups: []string{"sg-1"}, KeyName: "you", InstanceProfile: "worker", Disk: 100e9,
		}},
	}
	for _, saved := range []string{text, "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n")} {
		if diff := cmp.Diff(want, mustLoad(t, saved).Backends, cmpopts.IgnoreTypes(config.Stated{})); diff != "" {
			t.Error(diff)
		}
	}
}

func TestFaultsInTheKeysOfACloud(t *testing.T) {
	for keys, want := range map[string]string{
		"subnets: [a], provider: openstack":  ":2: subnets: this key is for ec2 pools, and this pool's provider is openstack",
		"provider: ec2, network: a":          ":2: network: this key is for openstack pools",
		"provider: local, setup: make":       ":2: setup: this key is for openstack and ec2 pools",
		"provider: openstack, disk: 40":      "with its unit",
		"provider: ec2, subnets: [a, '']":    "empty item",
		"provider: ec2, security_group: a":   `did you mean "security_groups"?`,
		"provider: openstack, image: [a, b]": "expected one value",
	} {
		_, err := load(t, "pools:\n  - {name: p, types: [{name: t, cpus: 1}], "+keys+"}\n")
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gives %v, want %q", keys, err, want)
		}
	}
}
