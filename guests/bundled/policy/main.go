// Command policy is the bundled policy: a conversation for each channel, thread or agent, closed when it falls idle.
package main

import "github.com/ganglion-rt/ganglion/guests/policy"

func init() { policy.Register("default", "1", configure, policy.FeatureHandover) }

func main() {}
