// Package modules holds the suite for wasm modules. It runs on both engines, and with the tag rust on both SDKs.
package modules
