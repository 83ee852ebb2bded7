// Package recycle puts people's VMs to sleep and wakes them, and loses none whenever it is cut off.
//
// A Passage is the whole state of one VM's way down and back. Its keeper stores it, and then
// repeats: call Advance, store the result, pause if it is Waiting, until it is Done. There is no
// clock or goroutine here, so a service and a simulator run the same code.
//
//	checking → rousing → stopping ┬ shelving → offloading → entrusting ─────────────────────┬ asleep
//	                              └ locking → snapshotting → sealing → releasing → deleting ┘
//	asleep → waking ┬ tidying → awake
//	                └ scrapping → asleep
//	asleep or awake → ending → gone
//	a failure on the way down: undoing → restarting → repausing → clearing → awake
//
// Two rules keep a disk safe. A server is deleted only while it is stopped and locked, and has a
// sealed image with its present stamp. A sealed image is unsealed only while a server has its disk.
// Only ending, which the owner asks for, is free of both.
package recycle

import "github.com/spillway/spillway/providers"

// A Method is a way to free what a VM holds. Neither keeps its memory.
type Method string

const (
	// ByShelving frees the host. The server keeps its id, ports and volumes, and its quota too.
	ByShelving Method = "shelve"
	// BySnapshot frees the host and the quota. The server is deleted, and returns with a new id.
	BySnapshot Method = "snapshot"
)

// A Goal is where a passage is headed.
type Goal string

// ToStay is the goal of a passage that was cancelled.
const (
	ToSleep   Goal = "sleep"
	ToWake    Goal = "wake"
	ToPrepare Goal = "prepare"
	ToStay    Goal = "stay"
	ToEnd     Goal = "end"
)

// A Step is how far a passage has come.
type Step string

// A passage is Done at these steps.
const (
	// Asleep holds no capacity. Its record must be kept.
	Asleep Step = "asleep"
	// Prepared is stopped, and has a snapshot that is up to date.
	Prepared Step = "prepared"
	// Awake is in its owner's hands, and Gone has been deleted. Both are final.
	Awake Step = "awake"
	Gone  Step = "gone"
)

// The steps between, as the package comment draws them.
const (
	Checking     Step = "checking"
	Rousing      Step = "rousing"
	Stopping     Step = "stopping"
	Shelving     Step = "shelving"
	Offloading   Step = "offloading"
	Entrusting   Step = "entrusting"
	Locking      Step = "locking"
	Snapshotting Step = "snapshotting"
	Sealing      Step = "sealing"
	Releasing    Step = "releasing"
	Deleting     Step = "deleting"
	Waking       Step = "waking"
	Tidying      Step = "tidying"
	Scrapping    Step = "scrapping"
	Undoing      Step = "undoing"
	Restarting   Step = "restarting"
	Repausing    Step = "repausing"
	Clearing     Step = "clearing"
	Ending       Step = "ending"
)

// A Passage is the record of one VM's way to sleep and back. A VM has at most one at a time.
type Passage struct {
	// VM is the server's id when the passage began, and Server its id now. They differ after a
	// wake from a snapshot.
	VM     string `json:"vm"`
	Server string `json:"server"`
	Method Method `json:"method"`
	Goal   Goal   `json:"goal"`
	Step   Step   `json:"step"`
	// Was is the state to go back to if the way down fails. It is empty if the owner has stepped in.
	Was  providers.GuestState `json:"was,omitempty"`
	Host string               `json:"host,omitempty"` // to wake on

	Image  string  `json:"image,omitempty"`
	Config *Config `json:"config,omitempty"`
	Booted string  `json:"booted,omitempty"` // a new server that has yet to run

	Since     float64 `json:"since"`                // when the step began
	NotBefore float64 `json:"not_before,omitempty"` // until when a lost call may still take effect
	Asked     bool    `json:"asked,omitempty"`      // the cloud has accepted the step's call
	Troubles  int     `json:"troubles,omitempty"`   // errors in a row
	// Waiting is set if the next Advance should come after a pause, rather than at once.
	Waiting bool     `json:"waiting,omitempty"`
	Failure *Failure `json:"failure,omitempty"`
}

// Sleep returns the passage that recycles a guest, provided that it is still in the state given.
// It takes the place of a Prepared one, whose snapshot it uses if that is still up to date.
func Sleep(g providers.Guest, m Method) Passage {
	return Passage{VM: g.ID, Server: g.ID, Method: m, Goal: ToSleep, Step: Checking, Was: g.State}
}

// Prepare returns the passage that snapshots a stopped server ahead of need.
func Prepare(id string) Passage {
	return Passage{VM: id, Server: id, Method: BySnapshot, Goal: ToPrepare, Step: Checking, Was: providers.Stopped}
}

// Shelved returns the record of a server that is found shelved, so that it can be woken.
func Shelved(id string) Passage {
	return Passage{VM: id, Server: id, Method: ByShelving, Goal: ToSleep, Step: Asleep}
}

// Wake turns the passage toward a running VM, from whatever step. If the VM has left its host, it
// returns on the one named or, given none, where the cloud likes.
func (p Passage) Wake(host string) Passage {
	if p.Step == Awake || p.Step == Gone {
		return p
	}
	p.Goal, p.Host, p.Was, p.Waiting = ToWake, host, providers.Active, false
	switch p.Step {
	case Scrapping: // which must still own up to its failure
		return p
	case Repausing, Clearing:
		p.Step, p.Asked = Restarting, false
	}
	p.Failure = nil
	return p
}

// Cancel turns back a passage that is on its way down, and removes a snapshot made ahead of need.
// A VM that has gone too far ends Asleep all the same.
func (p Passage) Cancel() Passage {
	if !p.descending() && p.Step != Prepared || p.Goal == ToWake {
		return p
	}
	if p.Step == Checking || p.Goal == ToPrepare {
		p.Was = ""
	}
	p.Goal, p.Waiting = ToStay, false
	return p
}

// Done reports whether the passage has come to rest. Err then says if that is short of its goal.
// To Advance one that is Asleep or Prepared is to check that it still is.
func (p Passage) Done() bool {
	switch p.Step {
	case Asleep:
		return p.Goal != ToWake && p.Goal != ToEnd
	case Prepared:
		return p.Goal == ToPrepare
	default:
		return p.Step == Awake || p.Step == Gone
	}
}

// descending reports whether the passage is at a step that can be undone.
func (p Passage) descending() bool {
	switch p.Step {
	case Checking, Rousing, Stopping, Shelving, Offloading, Locking, Snapshotting, Sealing, Releasing, Deleting:
		return true
	default:
		return false
	}
}
