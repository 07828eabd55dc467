package wasmabi

// The additions to the first edition, as [Init].Features names them.
const (
	FeatureSpawnFrom   = "spawn_from"
	FeatureHandover    = "handover" // its event is sent only to a policy whose manifest handles it
	FeatureAbort       = "abort"
	FeatureUndo        = "undo"
	FeatureAttachments = "attachments"
	FeaturePolicyData  = "policy_data"
)

// Features returns all the additions that this package speaks.
func Features() []string {
	return []string{FeatureSpawnFrom, FeatureHandover, FeatureAbort, FeatureUndo, FeatureAttachments, FeaturePolicyData}
}
