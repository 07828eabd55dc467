package config

import (
	"slices"

	"github.com/ganglion-rt/ganglion/internal/bridge"
	"github.com/ganglion-rt/ganglion/wasmabi/sandbox"
)

// The CLI reads parts of a configuration for commands that must work without its secrets.
func init() { bridge.LoadOutline, bridge.DataDir = loadOutline, dataDir }

// loadOutline reads only what an outline holds, and so needs none of the secrets of models and servers.
func loadOutline(path string, engines map[string]func() (sandbox.Engine, error)) (bridge.Outline, error) {
	data, err := readConfig(path)
	if err != nil {
		return bridge.Outline{}, err
	}
	s := newSession(nil)
	root, ok := s.openTOML(path, data)
	if !ok {
		return bridge.Outline{}, s.err()
	}
	policy, l := readPolicy(root), Loader{Engines: engines}
	r := bridge.Outline{Policy: policy.Source, Limits: policy.Limits, Engine: l.readEngine(root)}
	r.Agents = root.table("agents").names()
	if first := readDefaultAgent(root); slices.Contains(r.Agents, first) {
		r.Agents = append([]string{first}, slices.DeleteFunc(r.Agents, func(name string) bool { return name == first })...)
	}
	if err := s.err(); err != nil {
		return bridge.Outline{}, err
	}
	for _, server := range l.readServers(root, "") { // mistakes in them do not matter to their names
		r.Servers = append(r.Servers, server.ID)
	}
	return r, nil
}

// dataDir reads only data_dir from the configuration at path. It needs no secrets, and works on a file whose tables
// have mistakes, so that a host can be reached while its configuration is being edited.
func dataDir(path string) (string, error) {
	data, err := readConfig(path)
	if err != nil {
		return "", err
	}
	s := newSession(nil)
	root, ok := s.openTOML(path, data)
	if !ok {
		broken := s.err()
		s = newSession(nil)
		if root, ok = s.openTOMLHead(path, data); !ok {
			return "", broken
		}
	}
	dir := readDataDir(root)
	return dir, s.err()
}
