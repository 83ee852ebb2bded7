package purge_test

import (
	"context"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/spillway/spillway/internal/pools"
	"github.com/spillway/spillway/internal/pools/purge"
	"github.com/spillway/spillway/internal/store"
	"github.com/spillway/spillway/providers"
)

// A bed is a cloud with three VMs: of a run that died, of one that is alive, and of a stranger.
type bed struct {
	providers.Provider
	state, dead, live string

	mu    sync.Mutex
	vms   map[string]string // installations, by name
	stuck string
}

const strangers = "spillway-abc-1-1"

func newBed(t *testing.T) *bed {
	t.Helper()
	b := &bed{state: t.TempDir()}
	state, err := store.Open(b.state)
	must(t, err)
	dead, err := state.Claim("dead")
	must(t, err)
	live, err := state.Claim("live")
	must(t, errors.Join(err, dead.Close(), state.Close()))
	t.Cleanup(func() { must(t, live.Close()) })
	must(t, os.WriteFile(filepath.Join(b.state, "state.db"), []byte("ruined"), 0o600))
	b.dead, b.live = "spillway-"+dead.Tag+"-1-1", "spillway-"+live.Tag+"-2-1"
	b.vms = map[string]string{b.dead: "ours", b.live: "ours", strangers: "theirs"}
	return b
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (b *bed) look(context.Context) (holdings []purge.Holding, _ error) {
	for name, installation := range b.vms {
		holdings = append(holdings, purge.Holding{Owner: pools.Owner{Installation: installation, Pool: "lab"}, Provider: b, Names: []string{name}})
	}
	return holdings, nil
}

func (b *bed) Stop(_ context.Context, name string) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	if name == b.stuck {
		return errors.New("it is locked")
	}
	delete(b.vms, name)
	return nil
}

func (b *bed) options() purge.Options {
	return purge.Options{Clouds: []purge.Cloud{{Look: b.look}}, States: []string{b.state}, Confirm: func([]purge.VM) bool { return true }}
}

func (b *bed) expect(t *testing.T, left ...string) {
	t.Helper()
	if got := slices.Sorted(maps.Keys(b.vms)); !slices.Equal(got, slices.Sorted(slices.Values(left))) {
		t.Errorf("%v are left, want %v", got, left)
	}
}

func TestWhoseVMsAreRemoved(t *testing.T) {
	for name, arrange := range map[string]func(*bed, *purge.Options) (left []string){
		"ours, unless in use": func(b *bed, _ *purge.Options) []string { return []string{b.live, strangers} },
		"none if the user says no": func(b *bed, o *purge.Options) []string {
			o.Confirm = func([]purge.VM) bool { return false }
			return []string{b.dead, b.live, strangers}
		},
		"none if the state is lost": func(b *bed, o *purge.Options) []string {
			o.States = []string{filepath.Join(b.state, "lost")}
			return []string{b.dead, b.live, strangers}
		},
		"only the named installation's": func(b *bed, o *purge.Options) []string {
			o.Installations = []string{"theirs"}
			return []string{b.dead, b.live}
		},
		"not those in use, even if named": func(b *bed, o *purge.Options) []string {
			o.Installations = []string{"ours"}
			return []string{b.live, strangers}
		},
		"not those in use, even given a backup": func(b *bed, o *purge.Options) []string {
			backup := t.TempDir()
			must(t, os.CopyFS(backup, os.DirFS(b.state)))
			o.States = []string{backup, b.state}
			return []string{b.live, strangers}
		},
	} {
		t.Run(name, func(t *testing.T) {
			b := newBed(t)
			o := b.options()
			left := arrange(b, &o)
			_, err := purge.Run(t.Context(), o)
			must(t, err)
			b.expect(t, left...)
		})
	}
}

func TestASecondLookFindsALateVMAndAsksAgain(t *testing.T) {
	b := newBed(t)
	o, asked := b.options(), 0
	o.Confirm = func([]purge.VM) bool {
		if _, err := store.ClaimTag(b.state, strings.Split(b.dead, "-")[1]); !errors.Is(err, store.ErrClaimed) {
			t.Errorf("a run could start during the purge: %v", err)
		}
		b.vms[b.dead+"0"], asked = "ours", asked+1
		return true
	}
	vms, err := purge.Run(t.Context(), o)
	if err != nil || asked != 2 || purge.Count(vms, purge.Removed) != 2 {
		t.Errorf("asked %d times, with %v, %v", asked, vms, err)
	}
}

func TestFailuresSpareNothingElse(t *testing.T) {
	b := newBed(t)
	b.stuck = b.dead + "0"
	b.vms[b.stuck] = "ours"
	o := b.options()
	o.Clouds = slices.Insert(o.Clouds, 0, purge.Cloud{Look: func(context.Context) ([]purge.Holding, error) { return nil, errors.New("it is down") }})
	if _, err := purge.Run(t.Context(), o); err == nil || strings.Count(err.Error(), "it is ") != 2 {
		t.Errorf("got %v", err)
	}
	b.expect(t, b.stuck, b.live, strangers)
}

// A lender has the loans that are still there.
type lender struct {
	providers.Lender
	loans map[string]bool
}

func (l lender) Destroy(_ context.Context, name string) (bool, error) {
	delete(l.loans, name)
	return true, nil
}

func TestALoanIsRemovedOnlyIfNamedAndConfirmed(t *testing.T) {
	for name, test := range map[string]struct {
		installations, loans []string
		agreed               bool
		left                 int
		says                 string
	}{
		"not named":                   {nil, nil, true, 2, "give it to --loan:\n  ours/first\n  ours/second"},
		"its installation named":      {[]string{"ours"}, nil, true, 2, "give it to --loan"},
		"named, and declined":         {nil, []string{"ours/first"}, false, 2, "disks will be lost:\n  ours/first"},
		"named, and confirmed":        {nil, []string{"ours/first"}, true, 1, "give it to --loan:\n  ours/second"},
		"another installation's name": {nil, []string{"theirs/first"}, true, 2, `there is no loan "theirs/first"`},
	} {
		t.Run(name, func(t *testing.T) {
			l := lender{loans: map[string]bool{"first": true, "second": true}}
			var said strings.Builder
			_, err := purge.Run(t.Context(), purge.Options{
				Installations: test.installations, Loans: test.loans,
				Clouds: []purge.Cloud{{Look: func(context.Context) ([]purge.Holding, error) {
					return []purge.Holding{{Owner: pools.Owner{Installation: "ours"}, Lender: l, Names: slices.Sorted(maps.Keys(l.loans))}}, nil
				}}},
				Confirm: func(found []purge.VM) bool { must(t, purge.Print(&said, found)); return test.agreed },
			})
			if err != nil {
				said.WriteString(err.Error())
			}
			if len(l.loans) != test.left || !l.loans["second"] || !strings.Contains(said.String(), test.says) {
				t.Errorf("%v are left after:\n%s", l.loans, &said)
			}
		})
	}
}
