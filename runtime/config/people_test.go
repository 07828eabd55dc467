package config_test

import "testing"

func TestEmptyShareTrunkIsNotTheDefault(t *testing.T) {
	equal(t, newFolder(t).load(least).Runtime.Agents[0].ShareTrunk == nil, true)
	equal(t, newFolder(t).load(least + "share_trunk = []").Runtime.Agents[0].ShareTrunk == nil, false)
}
