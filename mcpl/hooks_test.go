package mcpl

import "testing"

func TestHookSeesAnotherServersMessageOnlyIfAllowNamesThat(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		home, other, trusted := r.hooked("chat").connect(), r.hooked("other").connect(), r.hooked("trusted")
		trusted.Allow = []string{"contextHooks.beforeInference.observe"}
		trusted.connect()
		for _, c := range []struct {
			origin      *Origin
			home, other string
		}{{nil, `"a secret"`, "null"}, {&Origin{Server: "other"}, "null", `"a secret"`}, {&Origin{}, "null", "null"}} {
			inference := turnOnChat
			inference.Origin = c.origin
			r.BeginInference(r.ctx, inference).End(PhaseCompleted, "")
			has(t, home.last("context/beforeInference"), "params.userMessage", c.home)
			has(t, other.last("context/beforeInference"), "params.userMessage", c.other)
			has(t, trusted.last("context/beforeInference"), "params.userMessage", `"a secret"`)
		}
	})
}

func TestInjectionAboutAChannelReachesOnlyThatChannel(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		f := r.hooked("chat")
		f.DisabledChannels = []string{"hidden"}
		f.connect().register("dm:1", "dm:1:2", "gone", "hidden")
		accepted(t, f.call("channels/incoming", incoming(message("gone", "hello"))))
		f.call("channels/changed", `{"removed":["gone"]}`)
		places := []Origin{{"chat", "dm:1"}, {"chat", "dm:1:2"}, {"chat", ""}, {"other", "dm:1"}}
		everywhere, first, nowhere := []int{1, 1, 1, 1}, []int{1, 0, 0, 0}, []int{0, 0, 0, 0}
		for members, want := range map[string][]int{
			`"namespace":"memory","metadata":{"count":3}`:         everywhere,
			`"namespace":"dm:1"`:                                  first,
			`"namespace":"raw-dm:1"`:                              first,
			`"namespace":"history/dm:1"`:                          first,
			`"namespace":"dm:1:2"`:                                {0, 1, 0, 0},
			`"namespace":"n","metadata":{"channelId":"raw-dm:1"}`: first,
			`"metadata":{"source":{"where":["dm:1"]}}`:            first,
			`"metadata":{"channelIds":["dm:1","dm:1:2"]}`:         nowhere,
			`"metadata":{"channel_id":"never registered"}`:        nowhere,
			`"namespace":"gone"`:                                  nowhere,
			`"namespace":"raw-hidden"`:                            nowhere,
		} {
			f.on("context/beforeInference", result(`{"contextInjections":[{"position":"beforeUser","content":"lately",`+members+`}]}`))
			for i, origin := range places {
				a := r.BeginInference(r.ctx, Inference{Origin: &origin, Server: "chat", Channel: "dm:1"})
				a.End(PhaseCompleted, "")
				if got := len(a.Injections()); got != want[i] {
					t.Errorf("with %s, %v got %d injections", members, origin, got)
				}
			}
		}
	})
}
