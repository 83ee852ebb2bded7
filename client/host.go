package client

import (
	"context"
	"strconv"
	"time"
)

// A Load is an amount of a host.
type Load struct {
	CPUs   float64 `json:"cpus" doc:"Cores"`
	Memory int64   `json:"memory" doc:"Bytes"`
}

// A Host is one of the private cloud's hypervisors.
type Host struct {
	Name       string `json:"name" doc:"Empty where the hosts cannot be seen, and the project's quota stands for them"`
	Closed     bool   `json:"closed" doc:"It is down or disabled"`
	Overloaded bool   `json:"overloaded"`
	VMs        int    `json:"vms"`

	Physical Load `json:"physical"`
	Ceiling  Load `json:"ceiling" doc:"What the cloud's allocation ratios let it book"`
	Booked   Load `json:"booked"`
	Used     Load `json:"used" doc:"By the VMs with a fresh sample"`
	Forecast Load `json:"forecast" doc:"The expected peak, with the other VMs at their full size"`

	History []HostSample `json:"history,omitzero" doc:"At most 72 samples, oldest first. Each is the peak since the one before"`
}

// A HostSample is a host's load in cores at one time.
type HostSample struct {
	Time     time.Time `json:"time"`
	Booked   float64   `json:"booked"`
	Used     float64   `json:"used"`
	Forecast float64   `json:"forecast"`
}

// A HostQuery selects hosts.
type HostQuery struct {
	Paging
	Overloaded bool `query:"overloaded" doc:"Only those that are overloaded"`
}

// Hosts lists the private cloud's hosts, in order of name. Only an admin may.
func (c *Client) Hosts(ctx context.Context, q HostQuery) (Page[Host], error) {
	return list[Host](ctx, c, "/hosts", q.Paging, "overloaded", strconv.FormatBool(q.Overloaded))
}
