package manual_test

import (
	"context"
	"fmt"

	"github.com/ganglion-rt/ganglion/guests/policy"
	"github.com/ganglion-rt/ganglion/runtime"
)

func init() { policy.Register("handover", "1", handOver, policy.FeatureHandover) }

func handOver(policy.Setup) (policy.Func, error) {
	return func(e policy.Event) policy.Decision {
		if h := e.Handover; h != nil {
			return policy.Because("asked for").Stop(h.Key, "").Spawn(h.Key, h.Agent).From(h.Key).Wake(h.Key)
		}
		return route(e)
	}, nil
}

func Example_handover() {
	decide, err := policy.Configure(handOver, "")
	must(err)
	fmt.Println(decide(policy.Event{Handover: &policy.Handover{Agent: "billing"}}))
	fmt.Println(policy.Because("the other additions").Abort("", true).Undo("", 2, true).Spawn("k", "").NoteFrom("k"))
	// Output:
	// stop ""; spawn "" agent=billing from=""; deliver "" wake
	// abort "" report; undo "" turns=2 report; spawn "k" note_from="k"
}

func Example_outsideData() {
	setRota := func(ctx context.Context, rt *runtime.Runtime) error {
		return rt.SetPolicyData(ctx, []byte(`{"shifts": [{"agent": "billing"}]}`))
	}
	describe := func(e policy.Event) policy.Decision {
		a := e.Message.Attachments[0]
		return policy.Because(fmt.Sprint(e.Data, a.Type, a.MIMEType, a.Size, a.Name, e.Bindings[0].HandedOver))
	}
	_, _ = setRota, describe
}
