package slurm

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"time"

	"github.com/spillway/spillway/internal/engines/slurm/node"
)

// Feature is one that every dynamic node has. It also has its pool's name, if that can be one.
const Feature = "spillway"

const (
	usualMungeKey = "/etc/munge/munge.key"
	maxQuestion   = 16 << 10
)

// Handler answers slots and nodes' agents. It is to be mounted at node.Prefix.
func (e *Engine) Handler() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc(node.SlotPath, func(w http.ResponseWriter, r *http.Request) {
		if e.adopting.Load() > 0 { // a worker that is turned away kills its task
			http.Error(w, "the controller has yet to read Slurm's queue", http.StatusServiceUnavailable)
		} else {
			e.slots.ServeHTTP(w, r)
		}
	})
	mux.Handle("POST "+node.FundingPath, e.onNews(answer(e, func(m *machine, busy bool) (time.Duration, error) {
		m.host.busy = busy
		return max(0, time.Until(m.host.funded)), nil
	})))
	mux.Handle("POST "+node.FailurePath, answer(e, func(m *machine, cause string) (bool, error) {
		if !m.dismissed {
			m.listener.Failed(errors.New(cause), "")
		}
		return true, nil
	}))
	mux.Handle("POST "+node.KitPath, answer(e, func(m *machine, _ bool) (*node.Kit, error) {
		if m.host.open || m.stranger || m.dismissed {
			return nil, errors.New("only a VM that is becoming a node gets the key")
		}
		m.host.equipped = true
		kit, err := e.Kit()
		kit.Name, kit.Size, kit.Features = m.name, m.host.size, []string{Feature}
		if regexp.MustCompile(`^[A-Za-z][\w.-]*$`).MatchString(m.pool.Name) && m.pool.Name != Feature {
			kit.Features = append(kit.Features, m.pool.Name)
		}
		return kit, err
	}))
	return mux
}

// onNews holds a request until its node's funding changes, or for a while. So an agent hears of a
// job before that starts, and does not depend on the controller from then on.
func (e *Engine) onNews(next http.Handler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		var news <-chan struct{}
		vm := e.options.Hub.Joined(r)
		e.ask(func() {
			if m := e.machines[vm]; m != nil && m.host != nil {
				news = m.host.news
			}
		})
		if news != nil {
			select {
			case <-news:
			case <-time.After(node.AskEvery):
			}
		}
		next.ServeHTTP(w, r)
	}
}

// answer serves a question, on the loop, from the agent of a VM that has spent its secret.
func answer[Q, A any](e *Engine, reply func(*machine, Q) (A, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		var question Q
		var answer A
		vm, err := e.options.Hub.Joined(r), errors.New("unknown VM")
		if vm != "" && json.NewDecoder(io.LimitReader(r.Body, maxQuestion)).Decode(&question) == nil {
			e.ask(func() {
				if m := e.machines[vm]; m != nil && m.host != nil {
					answer, err = reply(m, question)
				}
			})
		}
		if err != nil {
			http.Error(w, "refused", http.StatusForbidden)
			return
		}
		_ = json.NewEncoder(w).Encode(answer) // the agent asks again
	}
}

// Kit reads what all nodes get. Of the files beside slurm.conf it takes only those that anyone may
// read, which leaves out the password in slurmdbd.conf.
func (e *Engine) Kit() (kit *node.Kit, err error) {
	kit = &node.Kit{Files: map[string][]byte{}}
	if kit.MungeKey, err = os.ReadFile(cmp.Or(e.options.Settings.MungeKey, usualMungeKey)); err != nil {
		return kit, fmt.Errorf("its VMs need the munge key: %w; run Spillway as root, or set slurm.munge_key", err)
	}
	conf := e.cluster.Conf()
	entries, _ := os.ReadDir(filepath.Dir(conf)) // reading slurm.conf will fail too
	for _, entry := range entries {
		path := filepath.Join(filepath.Dir(conf), entry.Name())
		if info, err := os.Stat(path); err != nil || filepath.Ext(path) != ".conf" || !info.Mode().IsRegular() || info.Mode()&0o004 == 0 {
			continue
		}
		if kit.Files[entry.Name()], err = os.ReadFile(path); err != nil {
			return kit, err
		}
	}
	if kit.Files["slurm.conf"], err = os.ReadFile(conf); err != nil {
		return kit, fmt.Errorf("its VMs need slurm.conf: %w; set slurm.conf", err)
	}
	return kit, nil
}
