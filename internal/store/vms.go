package store

import (
	"database/sql"
	"errors"
	"time"
)

// A VM is one that may exist: it is stored before it is requested, and until it is known to be gone.
type VM struct {
	Name, Pool, Type string
	Requested        time.Time
}

// AddVM records the intent to start a VM with a Claim's tag.
func AddVM(tag string, vm VM) Change {
	return func(t *tx) error {
		return t.exec("INSERT INTO vms (name, owner, pool, type, requested) VALUES (?, ?, ?, ?, ?)",
			vm.Name, tag, vm.Pool, vm.Type, vm.Requested.UnixNano())
	}
}

// RemoveVM records that a VM is gone.
func RemoveVM(name string) Change {
	now := time.Now()
	return func(t *tx) error {
		return errors.Join(
			t.exec("DELETE FROM vms WHERE name = ?", name),
			t.exec("UPDATE rentals SET released = ?, badge = NULL WHERE name = ?", now.UnixNano(), name))
	}
}

// VMs lists the VMs with a Claim's tag.
func (s *Store) VMs(tag string) (vms []VM, err error) {
	err = s.each(func(row *sql.Rows) error {
		var vm VM
		err := row.Scan(&vm.Name, &vm.Pool, &vm.Type, (*moment)(&vm.Requested))
		vms = append(vms, vm)
		return err
	}, "SELECT name, pool, type, requested FROM vms WHERE owner = ? ORDER BY requested", tag)
	return vms, err
}
