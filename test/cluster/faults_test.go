//go:build unix

package cluster

import (
	"flag"
	"math/rand/v2"
	"syscall"
	"testing"
	"time"

	"github.com/ganglion-rt/ganglion/test/internal/harness"
)

var (
	rounds = flag.Int("faults.rounds", 12, "how many faults the nodes meet")
	seed   = flag.Uint64("faults.seed", 0, "the seed of their order and delays; 0 picks one")
)

// A fault strikes the leader or the database, and returns what undoes it once another term has begun.
type fault struct {
	name   string
	strike func(r *rig, leader *node) (heal func())
}

var silence = fault{"cut off in silence", func(_ *rig, n *node) func() {
	n.net.Stall()
	return n.net.Restore
}}

var faults = []fault{
	silence,
	{"cut off", func(_ *rig, n *node) func() {
		n.net.Cut()
		return n.net.Restore
	}},
	{"killed", func(_ *rig, n *node) func() {
		n.Kill()
		return n.join
	}},
	{"frozen", func(r *rig, n *node) func() {
		harness.Must(r.t, n.Process.Signal(syscall.SIGSTOP))
		return func() { harness.Must(r.t, n.Process.Signal(syscall.SIGCONT)) }
	}},
	{"database restarted", func(r *rig, _ *node) func() {
		r.db.Restart()
		return func() {}
	}},
	{"commit not answered", func(_ *rig, n *node) func() {
		n.net.DropNextCommit()
		return func() {}
	}},
}

// audit counts the writes of sessions that are older than the present epoch. A sequence counts even those that are
// rolled back.
const audit = `
	CREATE TABLE public.epochs (began timestamptz);
	CREATE SEQUENCE public.deposed_writes;
	CREATE FUNCTION public.note_epoch() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
		DELETE FROM public.epochs;
		INSERT INTO public.epochs VALUES (clock_timestamp());
		RETURN NULL;
	END $$;
	CREATE TRIGGER audit AFTER UPDATE OF epoch ON lease FOR EACH ROW EXECUTE FUNCTION public.note_epoch();
	CREATE FUNCTION public.note_write() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
		PERFORM nextval('public.deposed_writes') FROM public.epochs, pg_stat_get_activity(pg_backend_pid()) WHERE backend_start < began;
		RETURN NULL;
	END $$;
	DO $$ DECLARE name text; BEGIN
		FOR name IN SELECT tablename FROM pg_tables WHERE schemaname = 'ganglion_main' AND tablename NOT IN ('lease', 'nodes', 'requests') LOOP
			EXECUTE format('CREATE TRIGGER audit BEFORE INSERT OR UPDATE OR DELETE ON %I EXECUTE FUNCTION public.note_write()', name);
		END LOOP;
	END $$`

// A trial is a rig under load.
type trial struct {
	*rig
	load   *load
	random *rand.Rand
}

func newTrial(t *testing.T, setUp string) *trial {
	chosen := *seed
	if chosen == 0 {
		chosen = rand.Uint64()
	}
	t.Logf("-faults.seed=%d", chosen)
	r := newRig(t, time.Second)
	tr := &trial{rig: r, load: newLoad(r), random: rand.New(rand.NewPCG(chosen, 0))}
	r.start()
	r.query(setUp)
	tr.load.start()
	return tr
}

// meet runs one fault, and reports whether a deposed leader wrote.
func (tr *trial) meet(f fault) (wrote bool) {
	tr.load.awaitProgress()
	time.Sleep(time.Duration(tr.random.Int64N(int64(200 * time.Millisecond))))
	leader, epoch := tr.leader(0)
	heal := f.strike(tr.rig, leader)
	tr.leader(epoch)
	time.Sleep(time.Duration(tr.random.Int64N(int64(300 * time.Millisecond))))
	heal()
	tr.load.findWebhooks()
	tr.load.awaitProgress()
	tr.query(`SELECT is_called FROM public.deposed_writes`, &wrote)
	return wrote
}

func TestNothingIsLostOrDoneTwiceThroughFaults(t *testing.T) {
	tr := newTrial(t, audit)
	var order []int
	for round := range *rounds {
		if round%len(faults) == 0 {
			order = tr.random.Perm(len(faults))
		}
		if f := faults[order[round%len(faults)]]; tr.meet(f) {
			t.Fatalf("round %d, %s: a deposed leader wrote", round, f.name)
		}
	}
	tr.load.finish()
	t.Logf("%d faults: %s", *rounds, tr.load.check())
}

func TestWithoutTheEpochsCheckADeposedLeaderWrites(t *testing.T) {
	tr := newTrial(t, audit+`; CREATE OR REPLACE FUNCTION check_epoch(mine bigint) RETURNS void LANGUAGE plpgsql AS $$ BEGIN END $$`)
	for round := range 30 {
		if tr.meet(silence) {
			t.Logf("seen in round %d", round)
			return
		}
	}
	t.Error("the audit saw nothing, so it would not notice a broken check")
}
