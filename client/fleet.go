package client

import "time"

// A Role is what a token allows.
type Role string

// A RoleUser sees and changes only their own jobs. A RoleAdmin sees all, and may use local pools.
const (
	RoleUser  Role = "user"
	RoleAdmin Role = "admin"
)

// A User is whoever holds a token.
type User struct {
	Name string `json:"name"`
	Role Role   `json:"role" enum:"user,admin"`
}

// IsAdmin reports whether u has the admin role.
func (u User) IsAdmin() bool { return u.Role == RoleAdmin }

// May reports whether u may see and change what belongs to owner.
func (u User) May(owner string) bool { return u.IsAdmin() || u.Name == owner }

// A Summary sums up one user's jobs or, for an admin, everyone's.
type Summary struct {
	User   User             `json:"user"`
	Now    time.Time        `json:"now" doc:"On the service's clock"`
	Jobs   map[JobState]int `json:"jobs" doc:"Counted by state"`
	AtRisk int              `json:"at_risk" doc:"Live jobs that may miss their deadlines"`
	Tasks  TaskCounts       `json:"tasks" doc:"Of live jobs"`
	Spent  float64          `json:"spent" doc:"By live jobs, and those that ended in the last 30 days"`
	Limit  *float64         `json:"limit,omitzero" doc:"The user's spending limit"`

	PrivateCloud bool `json:"private_cloud" doc:"The service looks after people's VMs, wakeups and leases"`
}

// A Pool is a cloud, or this machine, and what it is doing for everyone.
type Pool struct {
	Name     string  `json:"name"`
	Provider string  `json:"provider"`
	Paid     bool    `json:"paid"`
	MaxVMs   int     `json:"max_vms,omitzero"`
	Up       int     `json:"up" doc:"VMs that take tasks"`
	Booting  int     `json:"booting"`
	CPUs     int     `json:"cpus" doc:"Of the VMs that are up"`
	Running  int     `json:"running" doc:"Tasks"`
	Price    float64 `json:"price" doc:"Of its present VMs, for an hour"`
}

// A VM is one that has been requested and not yet released.
type VM struct {
	ID        string    `json:"id"`
	Pool      string    `json:"pool"`
	Type      string    `json:"type"`
	Spot      bool      `json:"spot,omitzero"`
	Owner     string    `json:"owner"`
	Booting   bool      `json:"booting"`
	CPUs      int       `json:"cpus"`
	Running   int       `json:"running" doc:"Tasks"`
	Requested time.Time `json:"requested"`
	Price     float64   `json:"price" doc:"For an hour"`
	Cost      float64   `json:"cost" doc:"So far"`
	Why       string    `json:"why" doc:"Why it was started"`
}
