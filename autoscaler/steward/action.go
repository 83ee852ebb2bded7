package steward

import "github.com/spillway/spillway/providers"

// An Action is something that the Steward wants done or recorded. A shell takes them in order.
// After a restart, whatever had not been answered is asked for again, and may have been done.
type Action interface{ action() }

// Save must be durable before the actions that follow it are taken, and an Answer passed on.
type Save struct{ State *State }

// Answer is the reply to a Request. ID names what it made, if anything.
type Answer struct {
	ID  string
	Err error
}

// Look asks for a survey now, with the usage of at least these servers.
type Look struct{ Servers []string }

// Recycle puts a VM to sleep. The answer is Recycled.
type Recycle struct {
	VM     string
	Server providers.Guest
	// Expires, unless it is zero, is when the look that found the VM idle is too old to stop it on.
	Expires float64
	// CalledOff is set on a repeat, to have all undone that can be. The VM may end asleep even so.
	CalledOff bool
}

// Wake has a VM running, whether it was recycled or its owner halted it. The answer is Woken.
type Wake struct {
	VM     string
	Server providers.Guest // as it was last seen
	Host   string          // empty leaves the choice to the cloud
}

// Prepare asks for a snapshot of a stopped VM ahead of need or, unless Wanted, for its removal.
// It needs no answer, and gives way to the next action on the same VM.
type Prepare struct {
	VM     string
	Server providers.Guest
	Wanted bool
}

// Forget says that a sleeping VM is not in the survey although its server should be. The answer is
// Woken with Gone set, if the cloud confirms that, and what was kept for it is then let go.
type Forget struct {
	VM     string
	Server providers.Guest
}

// Discard deletes a VM, asleep or not, with all that is kept for it. The answer is Discarded.
type Discard struct {
	VM     string
	Server providers.Guest
}

// Tend brings a loan to a goal, in place of any earlier one. The answer is Tended.
type Tend struct {
	Pool int
	Loan providers.Loan
	Goal Goal
}

// A Goal is what a loan is to be.
type Goal string

// A Kept loan has only its disks.
const (
	Running Goal = "running"
	Kept    Goal = "kept"
	Gone    Goal = "gone"
)

// A Notice is worth telling a person: Owner if that is set, and the operator.
type Notice struct {
	Kind            NoticeKind
	Owner           string
	VM, Lease, Host string
	Text            string
}

// A NoticeKind says what a Notice is about.
type NoticeKind string

// The kinds of notice.
const (
	VMRecycled     NoticeKind = "vm.recycled"
	VMWoken        NoticeKind = "vm.woken"
	WakeFailed     NoticeKind = "vm.wake_failed"
	LeaseStarted   NoticeKind = "lease.started"
	LeaseEnding    NoticeKind = "lease.ending"
	LeaseOver      NoticeKind = "lease.ended"
	LeaseAtRisk    NoticeKind = "lease.at_risk"
	HostOverloaded NoticeKind = "host.overloaded"
	Warning        NoticeKind = "warning"
)

func (Save) action()    {}
func (Answer) action()  {}
func (Look) action()    {}
func (Recycle) action() {}
func (Wake) action()    {}
func (Prepare) action() {}
func (Forget) action()  {}
func (Discard) action() {}
func (Tend) action()    {}
func (Notice) action()  {}
