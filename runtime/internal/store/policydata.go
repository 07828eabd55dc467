package store

import (
	"context"

	"github.com/ganglion-rt/ganglion/internal/policydata"
	"github.com/ganglion-rt/ganglion/internal/routestore"
	"github.com/ganglion-rt/ganglion/runtime/internal/sqldb"
)

// SetPolicyData replaces the policy's outside data, from its next decision on. Empty data removes it.
func (r Routing) SetPolicyData(ctx context.Context, data []byte) error {
	return r.s.write(ctx, func(t *tx) { setPolicyData(t, data, false) })
}

// ConfigurePolicyData is SetPolicyData for a configuration's data. With none, it removes only what a configuration set.
func (r Routing) ConfigurePolicyData(ctx context.Context, data []byte) error {
	return r.s.write(ctx, func(t *tx) {
		if len(data) > 0 || t.Number(`SELECT configured FROM policy_data ORDER BY id DESC LIMIT 1`) == 1 {
			setPolicyData(t, data, true)
		}
	})
}

// setPolicyData also gives parked events another try, since the old data may be what the policy faulted on.
func setPolicyData(t *tx, data []byte, configured bool) {
	json, err := policydata.Check(data)
	if err != nil {
		t.Fail(err)
		return
	}
	if latest := readPolicyData(t.Conn, dataVersion(t.Conn)); latest.JSON == json {
		t.Exec(`UPDATE policy_data SET configured = ? WHERE id = ?`, configured, latest.Version)
		return
	}
	seq := t.Number(`SELECT max(seq) FROM decisions`)
	t.Exec(`DELETE FROM policy_data WHERE id = ? AND after_seq >= ?`, dataVersion(t.Conn), seq) // no decision saw it
	t.Exec(`INSERT INTO policy_data (after_seq, since_ms, configured, json) VALUES (?, ?, ?, ?)`, seq, t.nowMS, configured, json)
	retryParked(t, `kind = 'event'`)
}

func dataVersion(c *sqldb.Conn) int64 { return c.Number(`SELECT max(id) FROM policy_data`) }

func readPolicyData(c *sqldb.Conn, version int64) (d routestore.Data) {
	c.Row(`SELECT id, json FROM policy_data WHERE id = ?`, version)(&d.Version, &d.JSON)
	return d
}

// latestData reads the data only when its version has changed.
func (r Routing) latestData(c *sqldb.Conn, version int64) routestore.Data {
	if kept := r.s.data.Load(); kept != nil && kept.Version == version {
		return *kept
	}
	d := readPolicyData(c, version)
	r.s.data.Store(&d)
	return d
}

// expiredData are the versions that were replaced before the cutoff.
var expiredData = sweep{
	`SELECT id FROM policy_data d WHERE id > ?1 AND (SELECT since_ms FROM policy_data WHERE id > d.id ORDER BY id LIMIT 1) < ?2`,
	deleteFrom("policy_data"),
}

// A dataCursor finds the data that each decision saw, for decisions in their order.
type dataCursor struct {
	routestore.Data
	next, nextAfter int64 // the version that follows, once it has been looked up
}

func (d *dataCursor) at(c *sqldb.Conn, seq int64) string {
	for d.next != 0 || c.Row(`SELECT id, after_seq FROM policy_data WHERE id > ? ORDER BY id LIMIT 1`, d.Version)(&d.next, &d.nextAfter) {
		if seq <= d.nextAfter {
			return d.JSON
		}
		d.JSON, d.Version, d.next = readPolicyData(c, d.next).JSON, d.next, 0
	}
	d.next, d.nextAfter = -1, 1<<62 // there is none
	return d.JSON
}
