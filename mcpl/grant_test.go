package mcpl

import (
	"strings"
	"testing"
	"time"
)

func TestPolicyIsTheOfferWithinWhatTheOperatorAllows(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		f := r.offering(fullManifest)
		f.Deny = []string{"channels", "contextHooks.*.observe", "modelInfo"}
		policy := f.connect().last("featureSets/update")
		has(t, policy,
			"params.effectiveCapabilities", `["contextHooks.beforeInference.inject.afterUser","contextHooks.beforeInference.inject.beforeUser","inferenceLifecycle","pushEvents","tools"]`,
			"params.deniedCapabilities.#", "12", "params.enabled", `["chat"]`, "params.disabled", `["think"]`)
		same(t, policy.Get("id").Exists(), true)
	})
}

func TestPolicyIsSentEvenWhenNothingIsGranted(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		f := r.offering(`{"version":"0.5"}`)
		f.Deny = []string{"*"}
		has(t, f.connect().last("featureSets/update"), "params.effectiveCapabilities", "[]", "params.enabled", "[]", "params.disabled", "[]")
		list(t, r.toolNames())
	})
}

func TestPlainServerGetsNoPolicyAndOnlyItsTools(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		f := r.offering("").connect()
		same(t, len(f.got("featureSets/update")), 0)
		list(t, r.toolNames(), "chat--look", "chat--touch")
		has(t, f.call("push/event", push("hello")), "error.code", "-32002")
		is(t, r.post("chat", Post{Channel: "general"}), ErrRefused)
	})
}

func TestRefusalsCarryTheDocumentedCodes(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		f := r.offering(`{"pushEvents":true,"featureSets":{"chat":{"uses":["pushEvents"]},"off":{"uses":["pushEvents"]},
			"odd":{"uses":["pushEvents","telepathy"]},"quiet":{"uses":["tools"]}}}`)
		f.DisabledFeatureSets = []string{"of*"}
		f.connect()
		from := func(set string) string { return push("hello", `"featureSet":"`+set+`"`) }
		has(t, f.call("push/event", from("off")), "error.code", "-32001", "error.data.featureSet", `"off"`, "error.data.reason", `"not_selected"`)
		has(t, f.call("push/event", from("odd")), "error.code", "-32001", "error.data.reason", `"invalid_uses"`)
		has(t, f.call("push/event", from("never")), "error.code", "-32003")
		has(t, f.call("push/event", from("quiet")), "error.code", "-32002", "error.data.reason", `"declaration_mismatch"`)
		for method, capability := range map[string]string{
			"channels/incoming": "channels.incoming", "channels/register": "channels.register", "channels/list": "channels.register",
			"channels/changed": "channels.register", "model/info": "modelInfo", "inference/request": "inferenceRequest",
		} {
			has(t, f.call(method, "{}"), "error.code", "-32002", "error.data.capability", `"`+capability+`"`)
		}
		list(t, r.host.texts())
	})
}

func TestReductionAppliesBeforeItsReceiptAndExpansionAfter(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		f := r.fake("chat").connect()
		f.ignore("featureSets/update")
		f.Deny = []string{"pushEvents"}
		f.update()
		has(t, f.call("push/event", push("reduced")), "error.code", "-32002")
		lacks(t, f.last("featureSets/update").Get("params.effectiveCapabilities").Raw, "pushEvents")
		f.accept()

		f.Deny = nil
		f.update()
		contains(t, f.last("featureSets/update").Get("params.effectiveCapabilities").Raw, "pushEvents")
		has(t, f.call("push/event", push("too early")), "error.code", "-32002")
		f.link().send(`{"jsonrpc":"2.0","id":` + f.last("featureSets/update").Get("id").Raw + `,"result":{"accepted":true}}`)
		accepted(t, f.call("push/event", push("right behind the receipt")))
		same(t, f.starts(), 1)
	})
}

func TestUnansweredExpansionNeverActivates(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		f := r.fake("chat")
		f.Deny = []string{"pushEvents"}
		f.connect().register("general").ignore("featureSets/update")
		f.Deny = nil
		f.update()
		pass(time.Minute)
		has(t, f.call("push/event", push("hello")), "error.code", "-32002")
		accepted(t, f.call("channels/incoming", incoming(message("general", "what it had stands"))))
	})
}

func TestReceiptCannotRestoreWhatWasTakenAwayMeanwhile(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		f := r.holding("chat")
		f.Deny = []string{"channels.incoming"}
		f.update()
		f.reply("featureSets/update", result(`{"accepted":true,"effectiveCapabilities":["inferenceRequest"]}`))
		list(t, f.status().Grant, "channels.lifecycle", "channels.publish", "channels.register", "pushEvents", "tools")
		lacks(t, f.last("featureSets/update").Get("params.effectiveCapabilities").Raw, "incoming")
	})
}

func TestDegradedReceiptIsShown(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		f := r.fake("chat")
		f.on("featureSets/update", result(`{"accepted":true,"mode":"degraded","unavailableFeatures":[{"featureSet":"recall","effect":"disabled"}]}`))
		same(t, f.connect().status().Receipt, "degraded")
		contains(t, f.warnings(), "recall")
	})
}

func TestGrantAndChannelsEndWithTheConnection(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		f := r.fake("chat").connect().register("general")
		f.ignore("featureSets/update")
		f.hangUp()
		pass(2 * time.Second)
		id := f.ask("channels/incoming", incoming(message("general", "hello")))
		has(t, f.answer(id), "id", "")
		is(t, r.post("chat", Post{Channel: "general"}), ErrDown)
		f.accept()
		has(t, f.answer(id), "result.results.0.reason", `"unknown_channel"`)
	})
}

func TestManifestChangeRevokesAtOnceWithOneReceipt(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		f := r.fake("chat").connect()
		f.ignore("featureSets/update")
		f.revise(strings.Replace(chatManifest, `"pushEvents": true`, `"modelInfo": true, "inferenceRequest": {}`, 1))
		has(t, f.call("push/event", push("hello")), "error.code", "-32002")
		has(t, f.call("model/info", "{}"), "error.code", "-32002")
		f.accept()
		has(t, f.call("model/info", "{}"), "result.id", `"small"`, "result.contextWindow", "1000")
		has(t, f.call("inference/request", "{}"), "error.code", "-32002")

		same(t, r.host.story("chat"), "connected manifest_changed")
		same(t, r.host.changesOf("chat")[1].Impacts, []Impact{
			{"capability-revoked", "pushEvents", "applied"},
			{"capability-expansion-pending", "modelInfo", "informational"},
			{"capability-expansion-pending", "inferenceRequest", "decision-needed"},
			{"feature-degraded", "chat", "applied"},
		})
	})
}

func TestManifestIsFetchedAtABoundedRateAndOnlyAChangeIsReported(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		f := r.fake("chat").connect()
		for range 250 {
			f.revise(chatManifest)
			pass(10 * time.Millisecond)
		}
		same(t, len(f.got("mcpl/manifest")), 3)
		same(t, r.host.story("chat"), "connected")
		same(t, len(f.got("featureSets/update")), 1)

		f.revise(`{"version":"0.5"}`) // the last announcement is never lost to the limit
		pass(manifestPause)
		list(t, f.status().Grant, "tools")
	})
}

func TestManifestThatDoesNotParseLeavesTheOldOne(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		f := r.fake("chat").connect()
		f.revise(`"nonsense"`)
		accepted(t, f.call("push/event", push("hello")))
		contains(t, f.warnings(), "the old one stands")
	})
}

func TestPartlyInvalidManifestStillRevokes(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		f := r.fake("chat").connect()
		f.revise(`{"revision":"sha256:wrong","pushEvents":true,"featureSets":{"chat":{"uses":["pushEvents"]},"naïve":{"uses":7}}}`)
		list(t, f.status().Grant, "pushEvents", "tools")
		same(t, f.status().FeatureSets, []FeatureSet{{Name: "chat", Enabled: true}, {Name: "naïve", Reason: "invalid_uses"}})
		contains(t, f.warnings(), "not the digest")
	})
}
