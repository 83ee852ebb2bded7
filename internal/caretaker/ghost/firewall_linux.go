package ghost

import (
	"encoding/binary"
	"errors"
	"fmt"
	"net/netip"
	"slices"

	"github.com/google/nftables"
	"github.com/google/nftables/expr"
	"golang.org/x/sys/unix"

	"github.com/spillway/spillway/providers"
)

const tableName = "spillway-ghost"

// divert replaces the ghost's table, in one transaction, by none or by this:
//
//	ip daddr @standins meta l4proto tcp tproxy to LISTENER accept
//	ip daddr @standins icmp type destination-unreachable accept
//	ip daddr @standins drop
//
// With no listener the first rule fails, so the machine's own services are never reached.
func divert(posts []providers.Post, listener netip.AddrPort) error {
	var batch nftables.Conn
	table := batch.AddTable(&nftables.Table{Family: nftables.TableFamilyIPv4, Name: tableName})
	if batch.DelTable(table); len(posts) > 0 {
		if err := writeTable(&batch, table, posts, listener); err != nil {
			return err
		}
	}
	if err := batch.Flush(); err != nil {
		return fmt.Errorf("writing the nftables table %s: %w", tableName, err)
	}
	return nil
}

// checkKernel writes a table and deletes it in the same transaction, which changes nothing.
func checkKernel() error {
	var batch nftables.Conn
	table := &nftables.Table{Family: nftables.TableFamilyIPv4, Name: tableName + "-check"}
	if err := writeTable(&batch, table, nil, netip.AddrPortFrom(netip.IPv4Unspecified(), 1)); err != nil {
		return err
	}
	batch.DelTable(table)
	err := batch.Flush()
	if err != nil && !errors.Is(err, unix.EPERM) {
		return fmt.Errorf("the ghost needs the kernel's modules nf_tables and nft_tproxy: %w", err)
	}
	return advise(err)
}

func writeTable(batch *nftables.Conn, table *nftables.Table, posts []providers.Post, listener netip.AddrPort) error {
	const (
		destinationOffset = 16 // in an IP header
		unreachable       = 3  // the type of ICMP that finds a path's MTU
		perMessage        = 1000
	)
	batch.AddTable(table)
	set := &nftables.Set{Table: table, Name: "standins", KeyType: nftables.TypeIPAddr}
	err := batch.AddSet(set, nil)
	for some := range slices.Chunk(posts, perMessage) {
		elements := make([]nftables.SetElement, len(some))
		for i, p := range some {
			elements[i].Key = p.StandIn.AsSlice()
		}
		err = errors.Join(err, batch.SetAddElements(set, elements))
	}
	chain := batch.AddChain(&nftables.Chain{
		Table: table, Name: "divert", Type: nftables.ChainTypeFilter, Hooknum: nftables.ChainHookPrerouting, Priority: nftables.ChainPriorityMangle,
	})
	rule := func(verdict expr.VerdictKind, steps ...expr.Any) {
		batch.AddRule(&nftables.Rule{Table: table, Chain: chain, Exprs: slices.Concat([]expr.Any{
			&expr.Payload{DestRegister: 1, Base: expr.PayloadBaseNetworkHeader, Offset: destinationOffset, Len: 4},
			&expr.Lookup{SourceRegister: 1, SetName: set.Name, SetID: set.ID},
		}, steps, []expr.Any{&expr.Verdict{Kind: verdict}})})
	}
	protocol := &expr.Meta{Key: expr.MetaKeyL4PROTO, Register: 1}
	is := func(value byte) expr.Any { return &expr.Cmp{Register: 1, Op: expr.CmpOpEq, Data: []byte{value}} }
	rule(expr.VerdictAccept, protocol, is(unix.IPPROTO_TCP),
		&expr.Immediate{Register: 1, Data: listener.Addr().AsSlice()},
		&expr.Immediate{Register: 2, Data: binary.BigEndian.AppendUint16(nil, listener.Port())},
		&expr.TProxy{Family: byte(table.Family), TableFamily: byte(table.Family), RegAddr: 1, RegPort: 2})
	rule(expr.VerdictAccept, protocol, is(unix.IPPROTO_ICMP), &expr.Payload{DestRegister: 1, Base: expr.PayloadBaseTransportHeader, Len: 1}, is(unreachable))
	rule(expr.VerdictDrop)
	return err
}
